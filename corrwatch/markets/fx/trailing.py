"""The earlier scores behind the thresholds, kept in order of size as the window slides."""

from bisect import bisect_left, insort
from collections import Counter, deque
from collections.abc import Iterable, Sequence

from corrwatch.records import Record


class TrailingScores:
    """Some of the values in a window of records. It is gathered anew unless the window has slid by one."""

    def __init__(self, keys: Iterable[str], days: int) -> None:
        self._keys, self._days = tuple(keys), days
        self._clear()

    def slide_to(self, earlier: Sequence[Record]) -> None:
        if earlier and earlier[-1] is self._last:
            return
        if len(earlier) < 2 or earlier[-2] is not self._last:
            self._clear()
        for record in earlier[-1:] if self._last else earlier:
            self._add(record)
        while self._counted and self._counted[0].day < earlier[0].day:
            self._drop_oldest()

    @property
    def counted_days(self) -> int:
        return len(self._counted)

    def _clear(self) -> None:
        self.counts = Counter[str]()
        """By key, the days that have a value."""
        self.ranked: dict[str, list[float]] = {key: [] for key in self._keys}
        """By key, the latest `days` values that are not 0, from the smallest."""
        self._latest: dict[str, deque[tuple[int, float]]] = {key: deque() for key in self._keys}
        self._counted: deque[Record] = deque()
        self._last: Record | None = None

    def _add(self, record: Record) -> None:
        self._last, values = record, record.reading.values
        if values:
            self._counted.append(record)
        for key in values.keys() & self._keys:
            self.counts[key] += 1
            if value := float(values[key]):
                self._latest[key].append((record.day, value))
                insort(self.ranked[key], value)
                if len(self._latest[key]) > self._days:
                    self._unrank_oldest(key)

    def _drop_oldest(self) -> None:
        record = self._counted.popleft()
        for key in record.reading.values.keys() & self._keys:
            self.counts[key] -= 1
            if self._latest[key] and self._latest[key][0][0] == record.day:
                self._unrank_oldest(key)

    def _unrank_oldest(self, key: str) -> None:
        _, value = self._latest[key].popleft()
        del self.ranked[key][bisect_left(self.ranked[key], value)]
