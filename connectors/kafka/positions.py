"""Places in Kafka, and what a reader reports of its progress."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Partition(NamedTuple):
    """One partition of one topic."""

    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}[{self.number}]"


class Position(NamedTuple):
    topic_id: str
    """Kafka's id of the topic, which changes when it is recreated; empty if the broker gives none."""
    offset: int
    """The next message to read."""


class Loss(NamedTuple):
    """Messages that Kafka deleted before they were read."""

    messages: int
    """0 where the number cannot be known."""
    summary: str


@dataclass(frozen=True)
class Progress:
    """Where one reader stands, once the messages that came with this are stored."""

    positions: dict[Partition, Position] = field(default_factory=dict)
    unread: dict[Partition, int] | None = None
    """The partitions that have unread messages, and how many. None while there is `trouble`."""
    drained_at: int = 0
    """Every message that the broker held at this wall time has been read. It stands still in `trouble`."""
    losses: tuple[Loss, ...] = ()
    trouble: str | None = None
    """One sentence for the user on why these topics cannot be read whole right now. None if they can."""
    is_answered: bool = True
    """Whether Kafka answers for all of these topics, if only to say that one does not exist."""
