"""What a reader and its fetcher send each other, and how."""

import socket
from enum import Enum, auto
from functools import cached_property
from itertools import count
from typing import TypeVar

from msgspec import Raw, Struct, msgpack

from connectors.kafka.positions import Loss, Partition

BATCH_MESSAGES = 20_000
_LENGTH_BYTES = 8

Sent = TypeVar("Sent", bound=Struct)


class Pace(Enum):
    FULL = auto()
    CAREFUL = auto()
    """One batch at a time."""
    TRIAL = auto()
    """One batch, and then no more."""


class Start(Struct):
    partition: Partition
    offset: int
    owed_from: int
    """What compaction took below this offset was gone before corrwatch first saw the partition."""


class Order(Struct):
    """All that a fetcher is ever told."""

    config: dict[str, str | int | bool]
    starts: list[Start]
    pace: Pace
    with_keys: bool


class Delivery(Struct, dict=True):
    """Messages of one topic, in columns. Those that are seldom needed cost little until they are."""

    topic: str
    partitions: list[int]
    values: list[bytes | None]
    keys: list[bytes | None] | None
    """None unless they were ordered."""
    packed_timestamps: Raw
    numbering: list[int] | dict[int, int]
    """The offsets; or, if there are no gaps between them, the first in each partition."""

    @cached_property
    def timestamps(self) -> list[int | None]:
        return msgpack.decode(self.packed_timestamps, type=list[int | None])

    @cached_property
    def offsets(self) -> list[int]:
        if isinstance(self.numbering, list):
            return self.numbering
        counters = {partition: count(first) for partition, first in self.numbering.items()}
        return [next(counters[partition]) for partition in self.partitions]

    def place(self, index: int) -> str:
        return f"{self.topic}[{self.partitions[index]}] offset {self.offsets[index]}"

    def only(self, index: int) -> "Delivery":
        one = slice(index, index + 1)
        keys, timestamps = self.keys and self.keys[one], Raw(msgpack.encode(self.timestamps[one]))
        return Delivery(
            self.topic, self.partitions[one], self.values[one], keys, timestamps, self.offsets[one]
        )


class FetchReport(Struct):
    """What a fetcher has read since its last report. The first is empty, and says that it has begun."""

    deliveries: list[Delivery] = []
    reached: list[tuple[Partition, int]] = []
    """The next offset of each partition that moved, or was found to be at its end."""
    losses: list[Loss] = []
    adrift: list[Partition] = []
    """Those whose offset Kafka no longer has."""
    troubles: list[tuple[Partition, str]] = []


def send(channel: socket.socket, sent: Struct) -> None:
    body = msgpack.encode(sent)
    channel.sendall(len(body).to_bytes(_LENGTH_BYTES))
    channel.sendall(body)


def receive(channel: socket.socket, kind: type[Sent]) -> Sent:
    """Raises `ConnectionError` once the other side has ended."""
    length = int.from_bytes(_exactly(channel, _LENGTH_BYTES))
    return msgpack.decode(_exactly(channel, length), type=kind)


def _exactly(channel: socket.socket, length: int) -> bytes:
    # In one call, since after each a thread may have to wait for the interpreter's lock.
    received = channel.recv(length, socket.MSG_WAITALL)
    if len(received) < length:
        raise ConnectionError
    return received
