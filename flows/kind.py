"""What a kind's flow file declares: how its rows become facts, and how its facts are measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import numpy as np
import pyarrow as pa
from bytewax.dataflow import Dataflow

from connectors.decoding.columns import Mask
from connectors.decoding.mapping import Mapping
from connectors.decoding.messages import MessageReader
from connectors.decoding.restatements import Read
from connectors.files.layouts import FileFormat
from connectors.rows import Decoded, Rows
from corrwatch.archive import WatchArchive
from corrwatch.archive.changes import Versioned
from corrwatch.archive.facts import FactStore
from corrwatch.markets.stored import Map
from corrwatch.records import Record

if TYPE_CHECKING:
    from flows.measure.watches import Watches


@dataclass(frozen=True)
class FactFormat:
    """A kind's part in the ingest flow."""

    columns: tuple[str, ...]
    reader: Callable[[Mapping | None], MessageReader]
    files: FileFormat
    decode: Callable[[Rows, Any, int], Decoded]
    """Takes the rows, the market's settings and the wall clock."""
    schema: pa.Schema
    reduce: Callable[[pa.Table], pa.Table]
    as_rows: Callable[[pa.Table], pa.Table]
    values: Callable[[pa.Table], pa.Table]
    """The `key` and `value` of each of a day's facts in force, by which a change is counted."""
    in_force: Callable[[int, pa.Table, Read, Any], pa.Table] = lambda day, facts, read, settings: facts
    """What counts of a day's stored facts. It may read the days beside it."""
    dependent_days: Callable[[int, Read, Any], list[int]] = lambda day, read, settings: []
    """The other days whose facts in force can change with this one's."""
    restatable: Callable[[pa.Table], pa.Table] = lambda facts: facts.slice(0, 0)
    """Those of a day's facts that a later revision overrules."""
    outranked: Callable[[pa.Table, pa.Table], Mask] = lambda facts, stored: np.zeros(len(facts), np.bool_)
    """Which of a day's facts lose to stored ones of a better sort, whatever their revisions."""
    copied_to: Callable[[int, Any], tuple[int, str] | None] = lambda day, settings: None
    """The later day, and its column, that repeat this day's prices."""
    versioned: Versioned | None = None
    """For a kind that keeps overruled versions of its facts."""
    are_inverse: Callable[[str, str], bool] = lambda old, new: False
    """Whether the prices under one name are the reciprocals of those under the other."""
    without_markers: Callable[[pa.Table], pa.Table] = lambda facts: facts
    """Leaves out the facts that only show what the feed covered."""

    @property
    def instrument(self) -> str | None:
        """The facts' column that names the pair or symbol, if there is one."""
        return self.files.instrument

    def read(self, store: FactStore, day: int, settings: Any) -> pa.Table:
        """A day's facts in force."""
        read = partial(store.read, reduce=self.reduce)
        facts = read(day)
        return self.schema.empty_table() if facts is None else self.in_force(day, facts, read, settings)


class Monitor(Protocol):
    """One watch's mathematics. Its other methods are the steps of its kind's flow.

    A step takes what the step before gave, and the closed records before the day, oldest first. The last,
    `episodes`, takes a record and returns it with its thresholds, notices and episodes; it must give the same
    from the record that it returned. Days come in any order and come again, so whatever a monitor keeps
    between calls must be a pure cache. It may wait for the pool.
    """

    @property
    def memory(self) -> int:
        """How many earlier records the steps need. Other days' facts must be reflected in these."""

    def episodes(self, record: Record, earlier: Sequence[Record]) -> Record: ...


class AwaitedRows(Protocol):
    """The rows for which a live day that has ended still waits."""

    patience: int
    """The longest wait, in ns from when the day could first have been measured."""

    def lacking(self, day: int) -> str | None:
        """A sentence on them, or None if the day has enough."""


OwnMonitor = TypeVar("OwnMonitor", bound=Monitor)


@dataclass(frozen=True)
class Method(Generic[OwnMonitor]):
    """A kind's measuring flow."""

    monitor: Callable[[Any, WatchArchive, Map], OwnMonitor]
    """Takes a watch's settings, its part of the archive, and the `map` of its market's pool."""
    build: Callable[[Dataflow, "Watches[OwnMonitor]"], None]
    step: int | None = None
    """The open day is measured whenever the watermark passes a multiple of this; None for closes only."""
    fact_reach: Callable[[Any], int] = lambda settings: 0
    """How many days back a monitor reads facts, besides those of the day that it measures."""
    awaited: Callable[[Any, WatchArchive], AwaitedRows] | None = None
    """For a kind that can tell when a day's rows have come only in part."""
    takes_hours: bool = False
    """One reading can, so it is missed only after `alerts.overdue_seconds`."""
    baseline_days: Callable[[Any, int], Sequence[int]] | None = None
    """For a kind whose readings need no earlier record: the days against which a day is judged, oldest first.

    When a watch is behind, its newest day and these can then be measured first.
    """
