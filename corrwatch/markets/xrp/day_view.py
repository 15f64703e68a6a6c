"""One day's panel, opened on the page."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from analytics.xrp.network import DROPS_PER_XRP
from analytics.xrp.panel import week_days
from corrwatch.archive import WatchArchive
from corrwatch.clock import to_date
from corrwatch.markets.presentation import DayView, Mover
from corrwatch.markets.xrp.alerts import DropRule, wallet_drivers
from corrwatch.markets.xrp.days import PaymentDay, counted_payments, read_days, read_facts
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.records import Driver, Record

_MOST_WALLETS = 60
_DAYS_SEARCHED = 730
_MOST_SIMILAR = 5


def view_day(archive: WatchArchive, settings: XrpSettings, day: int) -> DayView | None:
    record = archive.records.get(day)
    if record is None or not record.names:
        return None
    shown = sorted(range(len(record.names))[:_MOST_WALLETS], key=record.arrays["communities"].__getitem__)
    wallets = tuple(record.names[index] for index in shown)
    matrix = _among(wallets, record)

    earlier = [one for one in archive.records.before(day, _DAYS_SEARCHED) if one.names]
    baseline = DropRule(settings).baseline(record, earlier)
    days = week_days(day, settings.weeks)
    apart = (one for one in earlier if one.day < days[0])  # overlapping panels are alike by construction
    distances = [(one.day, _distance(matrix, _among(wallets, one))) for one in apart]
    return DayView(
        labels=wallets,
        matrix=matrix,
        matrix_title="Correlations of the regular nodes' vectors, by community",
        baseline=_mean([_among(wallets, one) for one in baseline]) if baseline else None,
        baseline_title=f"Mean of {len(baseline)} earlier {'week' if len(baseline) == 1 else 'weeks'}",
        movers=_movers(archive, settings, days, wallet_drivers(record, baseline)) if baseline else (),
        mover_unit="XRP sent and received",
        coverage={
            str(to_date(day)): _coverage(one) for day, one in read_days(archive, settings, days[-60:]).items()
        },
        similar=tuple(
            sorted((one for one in distances if np.isfinite(one[1])), key=lambda one: one[1])[:_MOST_SIMILAR]
        ),
    )


def _among(wallets: Sequence[str], record: Record) -> NDArray[np.float64]:
    """The record's correlations among these wallets, with NaN for those that it lacks."""
    place = {wallet: index for index, wallet in enumerate(record.names)}
    rows = [place.get(wallet, -1) for wallet in wallets]
    padded = np.pad(record.arrays["correlations"].astype(np.float64), (0, 1), constant_values=np.nan)
    return padded[np.ix_(rows, rows)]


def _mean(matrices: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.asarray(np.ma.masked_invalid(matrices).mean(axis=0).filled(np.nan))


def _distance(matrix: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    """The root mean square difference, if the other has at least half of the wallets."""
    differences = (matrix - other)[np.triu_indices(len(matrix), 1)]
    known = differences[np.isfinite(differences)]
    return float(np.sqrt(np.mean(known**2))) if 4 * len(known) >= len(differences) else np.inf


def _movers(
    archive: WatchArchive, settings: XrpSettings, days: range, drivers: Sequence[Driver]
) -> tuple[Mover, ...]:
    moved = np.full((len(drivers), len(days)), np.nan)
    for column, day in enumerate(days):
        if payments := counted_payments(read_facts(archive, day), settings):
            amounts = payments["drops"].to_numpy() / DROPS_PER_XRP
            for row, driver in enumerate(drivers):
                own = pc.or_(*(pc.equal(payments[end], driver.name) for end in ("source", "destination")))
                moved[row, column] = amounts[own.to_numpy()].sum()
    dates = np.array(days, dtype="datetime64[D]")
    return tuple(
        Mover(driver.name, f"took {driver.value:.3f} off ρ₁¹ / null", dates, path)
        for driver, path in zip(drivers, moved, strict=True)
    )


def _coverage(day: PaymentDay) -> float:
    return 1 - day.ledgers.missing / (day.ledgers.last - day.ledgers.first + 1) if day.payments else 0
