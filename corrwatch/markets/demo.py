"""A kind of market's part in the demo."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from connectors.simulator import Simulation


@dataclass(frozen=True)
class Demo:
    simulate: Callable[..., Simulation]
    first_day: Callable[[date], date]
    """From the demo's first live day: early enough to arm the alerts, and such that an event comes soon."""
    settings: Callable[[Path], Mapping[str, Any]] = lambda folder: {}
    """The market's settings. Side files go into the demo's folder."""
    watches: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Added watches, as the settings file would give them."""
