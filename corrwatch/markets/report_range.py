"""The first check of every report: that its dates hold any data."""

from connectors.errors import InputError
from corrwatch.archive import WatchArchive
from corrwatch.clock import to_date
from corrwatch.markets.stored import When, day_range, finished_days


def check_range(archive: WatchArchive, start: When, end: When) -> None:
    """Raise InputError, with the dates that the archive does have, if no finished day lies in the range."""
    if finished_days(archive, *day_range(start, end)):
        return
    if not (days := finished_days(archive)):
        raise InputError(
            "The archive has no finished day of this market. Load some with `corrwatch backfill`."
        )
    raise InputError(
        f"The archive has no data from {start or 'its start'} to {end or 'its end'}. This market's days run "
        f"from {to_date(days[0])} to {to_date(days[-1])}: load more history, or widen the dates."
    )
