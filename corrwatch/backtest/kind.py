"""A kind of market's part in a backtest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corrwatch.alerts.episodes import EpisodeRule
from corrwatch.backtest.events import ListedEvent
from corrwatch.records import Record


class CatchWindow(NamedTuple):
    """An event is caught if the alert is up at any time from `first` to `last`."""

    first: int
    due: int
    """The time from which its delay counts."""
    last: int


class PlainScores(NamedTuple):
    """A score at each step of the alerts' clock: each open bar, session or reading. None looks ahead."""

    times: NDArray[np.int64]
    values: NDArray[np.float64]


@dataclass(frozen=True)
class Backtesting:
    """The functions take the kind's own class of settings."""

    alerts: tuple[str, ...]
    """The market alerts that history can give back."""
    quantiles: Mapping[str, str]
    """By alert, the setting that a budget moves."""
    catch_window: Callable[[Any, ListedEvent], CatchWindow]
    catch_rule: str
    """Ends the sentence "An event is caught if the alert is up"."""
    volatility: Callable[[Any, Sequence[Record]], PlainScores]
    """The score of the volatility rule, which knows nothing of correlation."""
    volatility_rule: str
    """Ends the sentence "The volatility rule's score is"."""
    compared: Callable[[Any], Iterable[EpisodeRule]]
    """For each alert that the volatility rule stands beside, how its episodes go."""
