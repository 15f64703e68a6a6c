"""What a source offers its runner: history by instrument and span, and a live stream."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

Row = Mapping[str, object]
Clock = Callable[[], float]

NS_PER_SECOND = 10**9
MINUTE, HOUR, DAY = 60, 3600, 86400
"""In seconds."""


class TemporaryFailure(Exception):
    """A failure that should pass, after `wait` seconds if the server said how long."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Unavailable(Exception):
    """The source works, but does not have what was asked for, nor any of `span`."""

    def __init__(self, cause: str, span: range = range(0)) -> None:
        super().__init__(cause)
        self.span = span


@dataclass(frozen=True)
class FeedBatch:
    """Rows of one instrument, which is also their Kafka key."""

    instrument: str = ""
    rows: Sequence[Row] = ()
    complete: range = range(0)
    """The positions for which there is nothing more to fetch."""


class Feed(ABC):
    """A source of rows. It raises `InputError` for what only the user can mend, such as a wrong key.

    History lies on a line of whole *positions*: Unix seconds, days since 1970, or ledger indices. The runner
    calls `fetch` from one thread and `listen` from another.
    """

    name: str
    market: ClassVar[str]
    """The market that it feeds unless another is named."""
    kind: ClassVar[str]
    calendar: ClassVar[Mapping[str, str]] = {}
    """The settings that a market of that kind needs, for its days to be the source's."""
    page: ClassVar[int]
    """The positions that one `fetch` can serve. Pages start at multiples of this."""
    poll_seconds: ClassVar[float]
    """How often to look for missing history."""
    feed_delay_seconds: ClassVar[float]
    """How late a row can be in normal running."""
    silence_seconds: ClassVar[float]
    """How long an open market can go without a row in normal running."""
    slow_history: ClassVar[bool] = False
    """Whether history takes so long that it loads behind the live stream, newest first."""
    rows_per_message: ClassVar[int] = 500

    def __init__(self, instruments: Sequence[str], history_days: int, clock: Clock = time.time) -> None:
        self.instruments = instruments
        self.history_days = history_days
        self.clock = clock
        self.secrets: Sequence[str] = ()
        """Text that must never be logged."""

    @abstractmethod
    def wanted(self) -> range:
        """The positions from the start of the history up to the last finished one."""

    @abstractmethod
    def fetch(self, instrument: str, span: range) -> FeedBatch:
        """The rows of a span within one page."""

    @abstractmethod
    def settled(self) -> int:
        """The position before which a row that the source lacks is not merely late."""

    @abstractmethod
    def describe(self, position: int) -> str:
        """A position as a person would name it."""

    def keeps_to(self, calendar: Mapping[str, str]) -> bool:
        """Whether the source trades when a market with these settings does."""
        return calendar == self.calendar

    def listen(self) -> Generator[FeedBatch, None, None]:
        """Connect and yield live rows, and an empty batch when idle. A source with no stream just returns."""
        yield from ()

    def history_start(self) -> int:
        """The UTC midnight at which the history starts, in Unix seconds."""
        return (int(self.clock()) // DAY - self.history_days) * DAY
