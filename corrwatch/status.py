"""What the running service knows and the archive does not. The flows write it; anybody may read it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    WATCHING = "watching"
    CLOSED = "closed"
    WARMING_UP = "warming up"
    NO_DATA = "no data"
    BLIND = "blind"
    """It could not raise an alert that is due. This is the only one that is a fault."""


class Readiness(NamedTuple):
    """Whether a watch's silence means calm."""

    state: State
    cause: str = ""


@dataclass
class WatchStatus:
    readiness: Readiness | None = None
    """None until the watchdog has looked."""
    waiting_for: str | None = None
    """A sentence on the rows for which a period that has ended still waits."""
    waiting_periods: Callable[[], int] = int
    """Counts the periods that are due but not yet measured."""
    measured_periods: int = 0
    measure_seconds: float = 0
    failure: Exception | None = None
    """The fault that measuring met, until it gets past it."""
    version: int = 0
    """Rises whenever a record changes."""


@dataclass
class DeliveryStatus:
    started_at: int = field(default_factory=time.time_ns)
    scraped_at: int = 0
    """When `/metrics` was last read."""
    sending_since: dict[str, int] = field(default_factory=dict)
    """By receiver: when the try that is under way began."""


@dataclass
class MarketStatus:
    watermark: int = 0
    """Periods that end by this time are closed; 0 until anything is known."""
    resumed_from: int = 0
    """The latest time that any of its watches had measured before the start."""
    broker_up: bool = False
    """Kafka answers for each partition that its topics have."""
    lag: int | None = None
    """Unread messages; None while its topics cannot be read whole."""
    trouble: str | None = None
    """Why its topics cannot be read whole."""
    newest_event: int = 0
    """The latest event time read since the start."""
    heard_at: int = 0
    """The wall time at which that last moved on."""
    late_at: int = 0
    """The wall time at which a fact last came for a day that was closed."""
    late_day: int = 0
    """The newest day among those facts."""
    wake: threading.Event = field(default_factory=threading.Event)
    """Set when there may be something new to measure."""
    watches: dict[str, WatchStatus] = field(default_factory=lambda: defaultdict(WatchStatus))

    def fraction_measured(self) -> float:
        watches = list(self.watches.values())
        done = sum(watch.measured_periods for watch in watches)
        return done / max(done + sum(watch.waiting_periods() for watch in watches), 1)
