"""What passes from a source to a decoder and on to the archive: columns, and an account of every row."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

RowOutcome = Literal["used", "ignored", "rejected"]
Indices = NDArray[np.intp]

SAMPLES_PER_REASON = 5
SAMPLE_CHARACTERS = 300


class Sample(NamedTuple):
    """A rejected row, kept so that somebody can look at it."""

    reason: str
    place: str
    text: str


@dataclass
class Tally:
    """Rows by outcome and reason. A reason is a fixed snake_case word, since it becomes a metric label.

    *Ignored* rows are sound but not wanted (a dust payment, an odd lot); *rejected* rows are faulty.
    """

    counts: Counter[tuple[RowOutcome, str]] = field(default_factory=Counter)
    samples: list[Sample] = field(default_factory=list)

    def count(self, outcome: RowOutcome, reason: str = "", rows: int = 1) -> None:
        if rows:
            self.counts[outcome, reason] += rows

    def keep(self, reason: str, place: str, text: str) -> None:
        """Keep a sample of a rejected row, unless this reason has enough of them."""
        if sum(sample.reason == reason for sample in self.samples) < SAMPLES_PER_REASON:
            self.samples.append(Sample(reason, place, text[:SAMPLE_CHARACTERS]))

    def reject(self, reason: str, place: str, text: str) -> None:
        self.count("rejected", reason)
        self.keep(reason, place, text)

    def add(self, other: "Tally") -> None:
        self.counts.update(other.counts)
        for sample in other.samples:
            self.keep(*sample)

    def total(self, outcome: RowOutcome | None = None) -> int:
        return sum(rows for (kind, _), rows in self.counts.items() if outcome in (None, kind))


@dataclass(frozen=True)
class Rows:
    """A batch of rows under the market's own column names, typed as loosely as the source gave them."""

    table: pa.Table
    place: Callable[[int], str]
    """Where a row came from, such as `quotes.csv line 17` or `fx.quotes[2] offset 90`."""
    tally: Tally = field(default_factory=Tally)
    """What the source left out before it made the table."""
    message: Indices | None = None
    """For rows out of messages, the index of each row's message."""
    revisions: Callable[[Indices], NDArray[np.int64]] | None = None
    """Gives the revisions that these rows have unless they state one. Of ticks, only a few are asked for."""


@dataclass(frozen=True)
class Decoded:
    """What a market makes of a batch of rows."""

    facts: pa.Table
    """Already reduced, in the market's schema."""
    times: NDArray[np.int64]
    """Each row's event time in ns, which moves the watermark; 0 for a rejected row."""
    tally: Tally
    """Every row of the batch exactly once, those that the source left out included."""
