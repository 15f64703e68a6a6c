"""The sliding window, as the state of a Bytewax operator."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from bytewax.operators import StatefulLogic

from corrwatch.archive.facts import FIRST_DAY
from corrwatch.records import Period, Record
from flows.measure.watch import MeasuredWatch

Value = TypeVar("Value")


@dataclass(frozen=True)
class Work(Generic[Value]):
    """An item of a measuring flow: one period of one watch, and what the steps have made of it so far."""

    watch: MeasuredWatch[Any]
    period: Period
    value: Value
    earlier: Sequence[Record] = ()
    """The window: the closed records before the period's day, oldest first."""


class SlidingWindow(StatefulLogic[Work[Value], Work[Value], None]):
    """One watch's last records. It slides while days come in order, and is read anew after a correction.

    A flow has no cycles, so each record enters from the archive, when the day after it comes by.
    """

    def __init__(self, attempt: Callable[[Callable[[Work[Value]], Work[Value]], Work[Value]], Any]) -> None:
        self._attempt = attempt
        self._records: deque[Record] = deque()
        self._dropped_days = 0

    def on_item(self, value: Work[Value]) -> tuple[Iterable[Work[Value]], bool]:
        return filter(None, [self._attempt(self._slide_to, value)]), StatefulLogic.RETAIN

    def snapshot(self) -> None:
        """Nothing, since a start rebuilds the window from the archive."""

    def _slide_to(self, work: Work[Value]) -> Work[Value]:
        day, length = work.period.day, work.watch.monitor.memory
        if not self._records or self._records[-1].day >= day or self._dropped_days != work.watch.dropped_days:
            self._records, self._dropped_days = deque(maxlen=length), work.watch.dropped_days
        last = self._records[-1].day if self._records else FIRST_DAY
        self._records.extend(work.watch.archive.records.before(day, length, after=last))
        return replace(work, earlier=tuple(self._records))
