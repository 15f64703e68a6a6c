"""What a reader and its fetcher send each other, and how."""

import socket
import struct
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import chain, count
from typing import Final, TypeVar

from msgspec import Struct, msgpack

from connectors.kafka.positions import Loss, Partition

BATCH_MESSAGES = 50_000
"""The most in a report. Each costs the service about a millisecond besides its messages."""
PIECE_MESSAGES = 2000
"""So many are consumed, packed and decoded at a time. Their objects then stay in the processor's cache."""
_LENGTH_BYTES = 8
_NUMBER: Final = "l"
"""Eight bytes, as "q" is, which takes twice as long to pack."""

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


class Delivery(Struct):
    """Messages of one topic, in packed columns, which cost the reader no objects until it needs them."""

    topic: str
    numbering: list[int] | dict[int, int]
    """The offsets; or, if there are no gaps between them, the first in each partition."""
    packed_partitions: bytearray = bytearray()
    packed_timestamps: bytearray = bytearray()
    packed_values: list[memoryview] = []
    keys: list[bytes | None] = []
    """Empty unless they were ordered."""

    def add(self, partitions: Sequence[int], timestamps: Sequence[int], values: list[bytes | None]) -> None:
        """Append a piece."""
        numbers = struct.Struct(f"{len(values)}{_NUMBER}")
        self.packed_partitions += numbers.pack(*partitions)
        self.packed_timestamps += numbers.pack(*timestamps)
        self.packed_values.append(memoryview(msgpack.encode(values)))

    def __len__(self) -> int:
        return len(self.partitions)

    @property
    def partitions(self) -> Sequence[int]:
        return memoryview(self.packed_partitions).cast(_NUMBER)

    @property
    def timestamps(self) -> Sequence[int]:
        """Unix times in ms, and -1 for a message that has none."""
        return memoryview(self.packed_timestamps).cast(_NUMBER)

    @property
    def offsets(self) -> list[int]:
        if isinstance(self.numbering, dict):
            counters = {partition: count(first) for partition, first in self.numbering.items()}
            self.numbering = [next(counters[partition]) for partition in self.partitions]
        return self.numbering

    def pieces(self) -> Iterator[list[bytes | None]]:
        """The values, each piece unpacked when its turn comes."""
        return map(msgpack.decode, self.packed_values)

    def values(self) -> list[bytes | None]:
        return list(chain.from_iterable(self.pieces()))

    def place(self, index: int) -> str:
        return f"{self.topic}[{self.partitions[index]}] offset {self.offsets[index]}"

    def only(self, index: int) -> "Delivery":
        one = slice(index, index + 1)
        alone = Delivery(self.topic, self.offsets[one], keys=self.keys[one])
        alone.add(self.partitions[one], self.timestamps[one], self.values()[one])
        return alone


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
