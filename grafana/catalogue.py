"""Every alert of every kind of market, and of the service."""

from collections.abc import Callable

from corrwatch.alerts.catalogue import Entry, catalogue_of
from flows.markets import KINDS

CATALOGUE = catalogue_of(kind.alerts for kind in KINDS.values())


def matcher(chosen: Callable[[Entry], bool]) -> str:
    """Selects the series of these alerts.

    >>> matcher(lambda entry: entry.name.startswith("disk"))
    'alert=~"disk_nearly_full"'
    """
    return 'alert=~"{}"'.format("|".join(name for name, entry in CATALOGUE.items() if chosen(entry)))


MARKET_ALERTS = matcher(lambda entry: not entry.operational)
OPERATIONAL_ALERTS = MARKET_ALERTS.replace("=~", "!~")
