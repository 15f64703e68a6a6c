"""One day for the page: its matrix beside the usual one, and the prices of what moved."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from analytics.arrays import Floats
from analytics.fx.calendar import BAR_NS, BARS_PER_DAY, TradingWeek
from analytics.fx.correlation import DailyMatrices, DailyMatrix, realized_correlation
from analytics.fx.model import LEAST_PAIRS
from analytics.fx.monitor import DaySummary, counted_days
from analytics.fx.score import Baseline
from analytics.fx.turbulence import currency_returns
from corrwatch.archive import WatchArchive
from corrwatch.markets.fx.catalogue import SHOCK
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.fx.summaries import summary_of
from corrwatch.markets.presentation import DayView, Mover
from corrwatch.records import MOST_DRIVERS, Reading

MOST_PAIRS = 60


def view_day(archive: WatchArchive, settings: FxSettings, day: int) -> DayView | None:
    """A day that is open or does not count shows too, since an alert can lead there. It has no score."""
    record, rules = archive.records.get(day), settings.rules
    if record is None or (today := (summary := summary_of(record)).matrix or _matrix_so_far(summary)) is None:
        return None
    history = counted_days([*map(summary_of, archive.records.before(day, rules.score_memory))], rules)
    baseline = Baseline.fit(today.pairs, history, rules)
    scored = baseline.score(today) if baseline and summary.matrix else None
    usual = baseline.days if baseline else DailyMatrices(today.pairs, ())

    details = dict(_details(record.reading, scored.cause.drivers if scored else {}))
    moved_first = sorted(usual.pairs, key=lambda pair: pair not in details)
    shown = DailyMatrices(tuple(sorted(moved_first[:MOST_PAIRS])), usual.days)
    diagonal = np.eye(len(shown.pairs))
    paths = _paths(summary)
    movers = [_mover(name, detail, day, paths[name]) for name, detail in details.items() if name in paths]
    return DayView(
        labels=shown.pairs,
        matrix=today.on(shown.pairs) + diagonal,
        matrix_title="Correlations of the day's returns" + ("" if record.closed else " so far"),
        baseline=shown.matrices().mean(axis=0) + diagonal if baseline else None,
        baseline_title=f"Mean over the baseline's {len(shown.days)} days",
        movers=tuple(movers[:MOST_DRIVERS]),
        mover_unit="% since the day before",
        coverage=_coverage(summary, history[-1].pairs if history else (), rules.week),
        similar=tuple(scored.similar.items()) if scored else (),
    )


def _matrix_so_far(day: DaySummary) -> DailyMatrix | None:
    values = day.returns.values.astype(float)
    if (moved := np.asarray(values.any(axis=0))).sum() < LEAST_PAIRS:
        return None
    pairs = tuple(compress(day.returns.pairs, moved.tolist()))
    return DailyMatrix(day.day, pairs, *realized_correlation(values[:, moved]))


def _details(reading: Reading, drivers: dict[str, float]) -> Iterator[tuple[str, str]]:
    """The currencies behind a shock; then the pairs of other alerts, of the score, and the most volatile."""
    ratios = reading.series.get("pair_volatility_ratio", {})
    named: dict[str, str] = {}
    for alert in sorted(reading.alerts, key=lambda alert: alert.name != SHOCK):
        against = ", against the other currencies" if alert.name == SHOCK else ""
        named |= {driver.name: f"named by {alert.name}{against}" for driver in alert.drivers}
    for name in dict.fromkeys([*named, *drivers, *ratios]):
        parts = [
            f"correlations {drivers[name]:.1f} SDs from usual" if name in drivers else named.get(name),
            f"{ratios[name]:.1f} times its usual volatility" if name in ratios else "",
        ]
        yield name, "; ".join(filter(None, parts))


def _paths(day: DaySummary) -> dict[str, Floats]:
    """Each pair's and currency's change since the day before, in per cent."""
    if not day.returns.pairs:
        return {}
    pairs = day.returns.values.cumsum(axis=0, dtype=float)
    currencies, own = currency_returns(day.returns.pairs, pairs)
    changes = 100 * np.expm1(np.hstack([pairs, own]))
    return dict(zip((*day.returns.pairs, *currencies), changes.T, strict=True))


def _mover(name: str, detail: str, day: int, path: Floats) -> Mover:
    """The path starts just before its first move, so that a Sunday's closed hours take no room."""
    ends = (day * BARS_PER_DAY + np.arange(1, len(path) + 1)) * BAR_NS
    start = max(int(np.argmax(path != 0)) - 1, 0)
    return Mover(name, detail, ends[start:].astype("datetime64[ns]"), path[start:])


def _coverage(day: DaySummary, expected: tuple[str, ...], week: TradingWeek) -> dict[str, float]:
    """Each pair's share of the open bars, worst first."""
    quoted = day.returns.quoted[week.open_bars(day.day)[: len(day.returns.quoted)]]
    if not quoted.size:
        return {}
    shares = dict.fromkeys(expected, 0.0) | dict(
        zip(day.returns.pairs, quoted.mean(axis=0).tolist(), strict=True)
    )
    return dict(sorted(shares.items(), key=lambda item: item[1])[:MOST_PAIRS])
