"""One session, as the page shows it."""

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Array
from analytics.equity.epochs import correlations, factor, factors, present
from analytics.equity.similarity import most_similar
from corrwatch.archive import WatchArchive
from corrwatch.markets.equity.closes import Symbols, align
from corrwatch.markets.equity.returns import DatedReturns, ReturnHistory
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.markets.equity.sectors import grouped, read_sectors
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.equity.turbulence import TurbulenceScores
from corrwatch.markets.presentation import DayView, Mover

MOST_ROWS, MOVERS, SIMILAR = 60, 6, 5
SESSIONS_SEARCHED = 1260
_OF_AN_EPOCH = {"mean_correlation", "provisional_mean_correlation"}


def view_day(archive: WatchArchive, settings: EquitySettings, day: int) -> DayView | None:
    """The epoch that ends on this day, beside the one that ended as it began.

    An open session shows too, with the latest prices as its closes, since an alert can lead there.
    """
    q, exchange = settings.epoch, Exchange(settings.exchange)
    record = archive.records.get(day)
    if record is None or not {*record.reading.values, *record.reading.live} & _OF_AN_EPOCH:
        return None
    earlier = archive.records.before(day, SESSIONS_SEARCHED)
    known = [*map(DatedReturns.of, [*earlier, record])]
    history = ReturnHistory.of(
        known, exchange.days(min(known[0].day, exchange.earlier(day, 2 * q)), day), np.float32
    )
    epoch = history.values[-q:]
    now, then = factor(epoch, settings.max_missing), factor(history.values[-2 * q : -q], settings.max_missing)

    here = np.flatnonzero(present(now))
    shown = here[:: -(-len(here) // MOST_ROWS)]
    groups = grouped(history.symbols, read_sectors(settings.sectors))
    by_sector = len(here) > MOST_ROWS and 1 < len(groups.names) <= MOST_ROWS
    shown = shown[np.argsort(groups.index[shown], kind="stable")]

    def matrix(f: Array) -> NDArray[np.float64]:
        return np.asarray(groups.factor_matrix(f) if by_sector else correlations(f[shown]), np.float64)

    rows = "by sector" if by_sector else f"{len(shown)} of {len(here)} symbols"
    similar = most_similar(factors(history.values[:, shown], q, settings.max_missing), SIMILAR)
    came = np.isfinite(epoch).mean(axis=0)
    worst = [column for column in np.argsort(came, kind="stable") if came[column] > 0][:MOST_ROWS]
    found = TurbulenceScores(settings).of(record, earlier)
    shares = (
        align(found.parts / found.score**2, record.names, history.symbols) if found and found.score else None
    )
    return DayView(
        labels=groups.names if by_sector else tuple(history.symbols[column] for column in shown),
        matrix=matrix(now),
        matrix_title=f"The last {q} sessions, {rows}",
        baseline=matrix(then) if present(then).any() else None,
        baseline_title=f"The {q} sessions before those",
        movers=_movers(history.symbols, history.dates[-q - 1 :], epoch, shares),
        mover_unit="% since the epoch began",
        coverage={history.symbols[column]: float(came[column]) for column in worst},
        similar=tuple((int(history.days[index + q - 1]), distance) for index, distance in similar),
    )


def _movers(
    symbols: Symbols, dates: NDArray[np.datetime64], epoch: Array, shares: Array | None
) -> tuple[Mover, ...]:
    """The symbols with the largest shares of the day's turbulence, or without that, the largest returns."""
    paths = 100 * np.expm1(np.nancumsum(np.insert(epoch, 0, 0, axis=0), axis=0, dtype=np.float64))
    sizes = np.abs(epoch[-1]) if shares is None else shares

    def detail(column: int) -> str:
        move = f"{np.expm1(epoch[-1, column]):+.1%} on the day"
        return move if shares is None else f"{move}, {shares[column]:.1%} of its turbulence"

    return tuple(
        Mover(symbols[column], detail(column), dates, paths[:, column])
        for column in np.argsort(-sizes, kind="stable")[:MOVERS]
        if not np.isnan(sizes[column])
    )
