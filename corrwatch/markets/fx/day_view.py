"""One past day for the page: its matrix beside the usual one, and the prices of what moved."""

from collections.abc import Iterator

import numpy as np

from analytics.arrays import Floats
from analytics.fx.calendar import BAR_NS, BARS_PER_DAY, TradingWeek
from analytics.fx.correlation import DailyMatrices
from analytics.fx.monitor import counted_days
from analytics.fx.returns import Bars, clean
from analytics.fx.score import baseline_of, score
from corrwatch.archive import WatchArchive
from corrwatch.markets.fx.bars import stored_bars
from corrwatch.markets.fx.catalogue import SHOCK
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.fx.traces import trace_of
from corrwatch.markets.presentation import DayView, Mover
from corrwatch.records import MOST_DRIVERS, Reading

MOST_PAIRS = 60


def view_day(archive: WatchArchive, settings: FxSettings, day: int) -> DayView | None:
    record, rules = archive.records.get(day), settings.rules
    if record is None or (today := trace_of(record).matrix) is None:
        return None
    earlier = [trace_of(before) for before in archive.records.before(day, rules.memory)]
    history = counted_days(earlier, rules)
    scored = score(today, history, rules)
    baseline = baseline_of(today, history, rules) if scored else DailyMatrices(today.pairs, ())

    details = dict(_details(record.reading, scored.drivers if scored else {}))
    moved_first = sorted(baseline.pairs, key=lambda pair: pair not in details)
    shown = DailyMatrices(tuple(sorted(moved_first[:MOST_PAIRS])), baseline.days)
    diagonal = np.eye(len(shown.pairs))

    bars = stored_bars(archive, day, settings.basket)
    returns = clean(bars, earlier[-1].last_prices if earlier else {}, rules).returns
    paths = dict(zip(bars.pairs, 100 * np.expm1(returns.values.cumsum(axis=0).T), strict=True))
    movers = [_mover(pair, detail, day, paths[pair]) for pair, detail in details.items() if pair in paths]
    return DayView(
        labels=shown.pairs,
        matrix=today.on(shown.pairs) + diagonal,
        matrix_title="Correlations of the day's returns",
        baseline=shown.matrices().mean(axis=0) + diagonal if scored else None,
        baseline_title=f"Mean over the baseline's {len(shown.days)} days",
        movers=tuple(movers[:MOST_DRIVERS]),
        mover_unit="% since the day before",
        coverage=_coverage(bars, history[-1].pairs if history else (), rules.week),
        similar=tuple(scored.similar.items()) if scored else (),
    )


def _details(reading: Reading, drivers: dict[str, float]) -> Iterator[tuple[str, str]]:
    """The pairs behind a shock, then those whose correlations moved most, then the most volatile."""
    ratios = reading.series.get("pair_volatility_ratio", {})
    shocked = {d.name: d.value for alert in reading.alerts if alert.name == SHOCK for d in alert.drivers}
    for pair in shocked | drivers | ratios:
        parts = [
            f"shock ratio {shocked[pair]:.1f}" if pair in shocked else "",
            f"correlations {drivers[pair]:.1f} SDs from usual" if pair in drivers else "",
            f"{ratios[pair]:.1f} times its usual volatility" if pair in ratios else "",
        ]
        yield pair, "; ".join(filter(None, parts))


def _mover(pair: str, detail: str, day: int, path: Floats) -> Mover:
    ends = (day * BARS_PER_DAY + np.arange(1, BARS_PER_DAY + 1)) * BAR_NS
    return Mover(pair, detail, ends.astype("datetime64[ns]"), path)


def _coverage(bars: Bars, expected: tuple[str, ...], week: TradingWeek) -> dict[str, float]:
    """Each pair's share of the open bars, worst first; nothing if the day's facts were pruned."""
    if not bars.pairs:
        return {}
    quoted = ~np.isnan(bars.prices[week.open_bars(bars.day)])
    shares = dict.fromkeys(expected, 0.0) | dict(zip(bars.pairs, quoted.mean(axis=0).tolist(), strict=True))
    return dict(sorted(shares.items(), key=lambda item: item[1])[:MOST_PAIRS])
