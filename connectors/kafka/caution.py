"""After a fetcher has overflowed: finding the batch that is to blame, and where it ends."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from connectors.kafka.fetcher import BATCH_BYTES
from connectors.kafka.positions import Loss, Partition
from connectors.kafka.reports import Pace

_CAREFUL_SECONDS = 30.0


@dataclass
class OffsetSearch:
    """The search for the first offset of a partition that can be read.

    A batch that cannot be read does not say where it ends, and a fetch from any of its offsets brings all of
    it. So offsets are tried at growing distances, and then by halving.
    """

    partition: Partition
    first: int
    end: int
    """An offset that can be read, or else the partition's end."""
    bad: int | None = None
    """The last offset that was found to be unreadable."""

    @property
    def offset(self) -> int:
        """The one to try next."""
        if self.bad is None:
            return self.first
        return min(self.bad + 1 + 3 * (self.bad - self.first), (self.bad + self.end + 1) // 2)

    def note(self, *, readable: bool) -> bool:
        """Takes the outcome at `offset`, and says whether the search is over."""
        if readable:
            self.end = self.offset
        else:
            self.bad = self.offset
        return self.bad is None or self.bad + 1 >= self.end

    def refusal(self) -> str:
        return (
            f"The batch at offset {self.first} of {self.partition} is refused: "
            f"it expands to more than {BATCH_BYTES // 2**20} MiB, or is damaged."
        )

    def loss(self) -> Loss:
        skipped = f"Offsets {self.first} to {self.end - 1} were skipped."
        return Loss(self.end - self.first, f"{self.refusal()} {skipped}")


class Caution:
    """Many good batches can overflow a fetcher together, so at first they are only fetched one at a time.

    If it overflows even then, the next batch of each partition is put on trial.
    """

    def __init__(self) -> None:
        self.trials: list[OffsetSearch] = []
        self._until = 0.0

    @property
    def pace(self) -> Pace:
        if self.trials:
            return Pace.TRIAL
        return Pace.CAREFUL if time.monotonic() < self._until else Pace.FULL

    def overflowed(self, unread: Mapping[Partition, range]) -> None:
        if self.pace is Pace.CAREFUL:
            self.trials = [
                OffsetSearch(partition, span.start, span.stop) for partition, span in unread.items()
            ]
        self._until = time.monotonic() + _CAREFUL_SECONDS

    def note(self, *, readable: bool) -> OffsetSearch | None:
        """Takes the outcome of the first trial's fetch. Returns that trial if it has ended in a refusal."""
        if self.trials[0].note(readable=readable) and (trial := self.trials.pop(0)).bad is not None:
            self.trials, self._until = [], 0.0
            return trial
        return None
