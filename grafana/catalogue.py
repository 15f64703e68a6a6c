"""Every alert of every kind of market, and of the service."""

from corrwatch.alerts.catalogue import catalogue_of
from flows.markets import KINDS

CATALOGUE = catalogue_of(kind.alerts for kind in KINDS.values())
