"""`/metrics`, read from the archive. A value that does not exist has no sample."""

import time
from collections.abc import Iterator
from functools import lru_cache

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.registry import Collector

from corrwatch.clock import MINUTE
from corrwatch.metrics.alerts import alert_families
from corrwatch.metrics.delivery import delivery_families
from corrwatch.metrics.operations import operation_families
from corrwatch.metrics.readings import reading_families
from corrwatch.view import ServiceView


class _ServiceCollector(Collector):
    def __init__(self, view: ServiceView) -> None:
        self._view = view
        # Each row read from SQLite lets go of the GIL, so a watch's records are read only when they change.
        self._current = lru_cache(2 * len(view.watches))(
            lambda name, *version: view.current(view.settings.watches[name])
        )

    def collect(self) -> Iterator[Metric]:
        view, minute = self._view, time.time_ns() // MINUTE  # Values between closes go stale by the clock.
        current = {name: self._current(name, status.version, minute) for name, status in view.watches.items()}
        yield from reading_families(view.settings.watches, current)
        yield from alert_families(view, current)
        yield from operation_families(view, current)
        yield from delivery_families(view)


def registry_of(view: ServiceView) -> CollectorRegistry:
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_ServiceCollector(view))
    ProcessCollector(registry=registry)
    return registry
