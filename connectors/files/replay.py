"""A market's rows in the order in which they happened, and at a multiple of their own pace."""

import time
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from connectors.files.records import typed
from connectors.files.sorting import Sorter
from connectors.rows import Decoded, Tally
from connectors.units import SECOND

EVENT_TIME = "event_time"
LONGEST_SLEEP = 60.0


class Replay:
    """Collects the rows that a market's decoder did not reject, and gives them back by event time."""

    def __init__(self) -> None:
        self.tally, self.rows, self.fraction_given = Tally(), 0, 0.0
        self._sorter = Sorter(EVENT_TIME)

    def close(self) -> None:
        self._sorter.close()

    def add(self, table: pa.Table, decoded: Decoded) -> None:
        self.tally.add(decoded.tally)
        sound = decoded.times != 0
        table = table.filter(sound)
        self.rows += len(table)
        if len(table):
            self._sorter.add(typed(table).append_column(EVENT_TIME, [decoded.times[sound]]))

    def tables(self, speed: float | None = None) -> Iterator[pa.Table]:
        """At once, or at `speed` times real time."""
        given = 0
        for table in paced(self._sorter.sorted(), speed) if speed else self._sorter.sorted():
            yield table.drop_columns(EVENT_TIME)
            given += len(table)
            self.fraction_given = given / self.rows


def paced(tables: Iterable[pa.Table], speed: float) -> Iterator[pa.Table]:
    """Rows sorted by `EVENT_TIME`, each when it is due at `speed` times real time."""
    start: tuple[int, float] | None = None
    for table in filter(len, tables):
        events = table[EVENT_TIME].to_numpy()
        start = start or (events[0], time.monotonic())
        due = start[1] + (events - start[0]) / SECOND / speed
        sent = 0
        while sent < len(table):
            time.sleep(float(np.clip(due[sent] - time.monotonic(), 0, LONGEST_SLEEP)))
            ready = int(due.searchsorted(time.monotonic(), side="right"))
            if ready > sent:
                yield table.slice(sent, ready - sent)
            sent = ready
