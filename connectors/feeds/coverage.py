"""Which positions of which instruments a feed has published."""

from collections.abc import Iterator, Mapping, Sequence


class CoveredSpans:
    """For each instrument, a set of whole numbers, held as sorted half-open spans that do not touch.

    >>> covered = CoveredSpans()
    >>> for span in range(10, 20), range(30, 40), range(20, 25):
    ...     covered.add("EUR/USD", span)
    >>> list(covered.gaps("EUR/USD", range(50)))
    [range(0, 10), range(25, 30), range(40, 50)]
    """

    def __init__(self, spans: Mapping[str, Sequence[tuple[int, int]]] | None = None) -> None:
        self.spans = dict(spans or {})

    def add(self, instrument: str, span: range) -> None:
        if not span:
            return
        start, stop = span.start, span.stop
        apart = []
        for low, high in self.spans.get(instrument, ()):
            if high < start or low > stop:
                apart.append((low, high))
            else:
                start, stop = min(start, low), max(stop, high)
        self.spans[instrument] = sorted([*apart, (start, stop)])

    def gaps(self, instrument: str, within: range) -> Iterator[range]:
        """The parts of `within` that are not covered, in order."""
        start = within.start
        for low, high in [*self.spans.get(instrument, ()), (within.stop, within.stop)]:
            if gap := range(start, min(low, within.stop)):
                yield gap
            start = max(start, high)

    def reach_back(self, instrument: str, span: range) -> range:
        """`span`, extended back to the first covered position, so that a long stop leaves no gap."""
        spans = self.spans.get(instrument)
        return range(min(span.start, spans[0][0]), span.stop) if spans else span
