"""Stretches of time, such as those in which an alert was armed, or up."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

Span = tuple[int, int]


class Spans:
    """The union of spans, each from its start up to its end, in ns.

    >>> up = Spans([(5, 8), (0, 2), (1, 3)])
    >>> list(up), up.length, list(up.within(Spans([(2, 6)])))
    ([(0, 3), (5, 8)], 6, [(2, 3), (5, 6)])
    >>> up.first(3, 9), up.first(1, 9), up.first(3, 4)
    (5, 1, None)
    """

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans: list[Span] = []
        for start, end in sorted(spans):
            if self._spans and start <= self._spans[-1][1]:
                self._spans[-1] = self._spans[-1][0], max(end, self._spans[-1][1])
            elif start < end:
                self._spans.append((start, end))

    def __iter__(self) -> Iterator[Span]:
        return iter(self._spans)

    @property
    def length(self) -> int:
        return sum(end - start for start, end in self._spans)

    def first(self, earliest: int, latest: int) -> int | None:
        """The first moment from `earliest` to `latest` that lies in a span."""
        index = bisect_right(self._spans, earliest, key=itemgetter(1))
        if index == len(self._spans) or self._spans[index][0] > latest:
            return None
        return max(self._spans[index][0], earliest)

    def reaches(self, time: int) -> bool:
        """Whether a span holds the moment just before this time, as a day does its closing notice."""
        index = bisect_left(self._spans, time, key=itemgetter(1))
        return index < len(self._spans) and self._spans[index][0] < time

    def within(self, other: "Spans") -> "Spans":
        return Spans((max(a, c), min(b, d)) for a, b in self for c, d in other)
