"""What happens in the markets: a few hours or a weekend of two small ones, after weeks of history."""

import json
import threading
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import pandas as pd
import pyarrow as pa

from connectors.rows import Rows
from connectors.simulator import equity, fx
from corrwatch.archive import Archive
from corrwatch.clock import DAY, HOUR, MINUTE, iso
from corrwatch.status import MarketStatus
from flows import backfill
from flows.measure.scheduler import Mode
from flows.measure.watches import Watches
from tests.support.simulated import PAIRS, SMALL_WINDOWS, settings_for

BAR = 5 * MINUTE
MARKETS = ("fx", "equity")
SETTINGS = {
    "fx": SMALL_WINDOWS["fx"] | {"half_life_bars": 4, "shock_cooldown_hours": 0.5},
    "equity": SMALL_WINDOWS["equity"] | {"states": 2},
}
INSTRUMENTS = {"fx": PAIRS, "equity": tuple(equity.SECTORS)[::5]}

_FIRST = {"fx": date(2021, 3, 8), "equity": date(2021, 1, 4)}
_LAST = date(2021, 4, 19)
_CLOSE = 20 * HOUR


def at(text):
    """A time in April 2021, such as `15 20:30`. The 15th is a Thursday."""
    return pd.Timestamp(f"2021-04-{text}Z").value


class Row(NamedTuple):
    ready: int
    """When a sound producer sends it: a bar at its end, and a close half an hour after the bell."""
    instrument: str
    fields: dict

    def message(self, factor=1):
        prices = {key: self.fields[key] * factor for key in self.fields.keys() & {"close", "adj_close"}}
        return json.dumps(self.fields | prices).encode()


@dataclass(frozen=True)
class Scene:
    name: str
    spans: tuple[tuple[str, str], ...]
    """These are gone through bar by bar, as is the time after each alert. Between them the clock leaps."""
    shock: str | None = None
    """The end of the bar in which the franc drops."""
    crash: bool = False
    """Whether stocks crash on the first day."""

    @property
    def start(self):
        return at(self.spans[0][0])

    @property
    def end(self):
        return at(self.spans[-1][1])

    @cache  # noqa: B019 (scenes are constants)
    def rows(self, market):
        plant = self._shocked if market == "fx" else self._crashed
        return [plant(row) for row in _calm_rows(market) if row.ready <= self.end]

    def steps(self, alerts_due):
        spans = [(at(first), at(last)) for first, last in self.spans]
        spans += [(due - BAR, min(due + 4 * BAR, self.end)) for due in alerts_due]
        times = {time for first, last in spans for time in range(first, last + 1, BAR)}
        return sorted(time for time in times if time > self.start)

    def backfill(self, folder, since, until):
        """Loads the rows between these times as files, with the clock at the second."""
        settings, stop = settings_for(folder, **SETTINGS), threading.Event()
        with patch("time.time_ns", lambda: until), Archive(folder, writable=True) as archive:
            for name in MARKETS:
                market, status = settings.market(name), MarketStatus(watermark=until)
                if rows := [row.fields for row in self.rows(name) if since < row.ready <= until]:
                    backfill.load(market, [Rows(pa.Table.from_pylist(rows), str)], archive, settings, stop)
                Watches(market, archive, settings, status, map, Mode.BACKFILL, stop).measure()
                assert not status.watches[name].failure

    def _shocked(self, row):
        if self.shock and row.ready >= self._shock_at() and "CHF" in row.instrument:
            return row._replace(fields=row.fields | {"close": row.fields["close"] * 1.009})
        return row

    @cache  # noqa: B019
    def _shock_at(self):
        return at(self.shock)

    def _crashed(self, row):
        if self.crash and row.ready >= self.start // DAY * DAY:
            return row._replace(fields=row.fields | {"adj_close": row.fields["adj_close"] * 0.93})
        return row


@cache
def _calm_rows(market):
    first = _FIRST[market]
    days = [first + timedelta(offset) for offset in range((_LAST - first).days + 1)]
    if market == "fx":
        bars = pa.concat_tables(map(fx.simulate(first, _LAST, pairs=PAIRS).rows, days)).to_pydict()
        return [
            Row(start + BAR, pair, {"time": iso(start), "pair": pair, "close": close})
            for time, pair, close in zip(*bars.values(), strict=True)
            if (start := int(time.timestamp()) * 10**9)
        ]
    # The simulator's own crash comes ten sessions before its last, and so after every scene.
    simulation = equity.simulate(first, _LAST + timedelta(16))
    return [
        Row(
            pd.Timestamp(day).value + _CLOSE + 30 * MINUTE,
            row["symbol"],
            {"date": str(day), "symbol": row["symbol"], "adj_close": row["adj_close"]},
        )
        for day in days
        for row in simulation.rows(day).to_pylist()
        if row["date"] and row["symbol"] in INSTRUMENTS[market]
    ]


_EVENING = (("15 19:55", "15 20:40"), ("15 21:55", "15 22:20"), ("15 23:30", "16 00:50"))
_WEEKEND = (
    *(("16 20:15", "16 21:15"), ("16 21:55", "16 22:20"), ("17 12:00", "17 12:00")),
    *(("18 20:55", "18 21:50"), ("18 23:50", "19 00:35")),
)
_AFTERNOON = (("15 13:00", "15 14:30"), ("15 20:25", "15 20:40"), ("15 21:55", "15 22:50"))
SCENES = (
    Scene("a shock before midnight", _EVENING, shock="15 23:55", crash=True),
    Scene("a shock as the week opens", _WEEKEND, shock="18 21:20", crash=True),
    Scene("a calm midnight", _EVENING),
    Scene("a shock in the afternoon", _AFTERNOON, shock="15 13:35", crash=True),
    Scene("a shock after midnight", _EVENING, shock="16 00:05"),
    Scene("a shock as the week closes", _WEEKEND, shock="16 20:55"),
    Scene("a calm weekend", _WEEKEND),
)
