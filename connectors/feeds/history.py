"""Fetching whatever is missing. Warm-up, gap filling and polling are all this one job."""

import logging
import time
from dataclasses import replace

from connectors.feeds.coverage import CoveredSpans
from connectors.feeds.feed import Feed, FeedBatch, Unavailable
from connectors.feeds.publisher import CheckpointedPublisher
from connectors.feeds.retries import TEMPORARY, Retries, asked_wait

log = logging.getLogger(__name__)

ATTEMPTS = 8
# In units of the longest backoff, which is a minute by default.
REST_AFTER_FAILING = 5
LATEST_RECHECK = 60
REPORT_SECONDS = 60


class HistoryLoader:
    """Compares what a feed wants with what its publisher has covered, and fetches the difference by pages.

    Nothing counts as covered because a request failed. An instrument that keeps failing is rested, so that
    it does not hold up the others.
    """

    def __init__(self, feed: Feed, publisher: CheckpointedPublisher, retries: Retries) -> None:
        self._feed = feed
        self._publisher = publisher
        self._retries = retries
        self._asked = CoveredSpans()
        """In this round."""
        self._empty = CoveredSpans()
        """Answered once with no rows."""
        self._unavailable = CoveredSpans()
        self._unavailable_until = 0.0
        self._recheck_after = 1
        self._resting_until: dict[str, float] = {}

    def fill(self) -> int:
        """Ask once for everything that is missing, and return the number of rows that came."""
        self._asked = CoveredSpans()
        if time.monotonic() > self._unavailable_until:
            # What the source still lacks is asked for ever more rarely.
            self._recheck_after = (
                min(2 * self._recheck_after, LATEST_RECHECK) if self._unavailable.spans else 1
            )
            self._unavailable = CoveredSpans()
            self._unavailable_until = time.monotonic() + self._recheck_after * self._retries.longest
        rows, reported = 0, time.monotonic()
        while gaps := self._gaps():
            spans = self._next_page(gaps)
            # A page goes out whole, so that the service does not judge a period by half of its instruments.
            batches = [self._fetch(instrument, span) for instrument, span in spans.items()]
            self._publisher.publish(batches)
            rows += sum(len(batch.rows) for batch in batches)
            if time.monotonic() - reported > REPORT_SECONDS:
                reported = time.monotonic()
                self._report(gaps, min(span.start for span in spans.values()))
        return rows

    def _gaps(self) -> dict[str, list[range]]:
        """What is missing and worth asking for now. A live stream may have left a new gap meanwhile."""
        wanted = self._retries.call("History", self._feed.wanted)
        covered = self._publisher.covered
        gaps = {
            instrument: [
                gap
                for missing in covered.gaps(instrument, covered.reach_back(instrument, wanted))
                for available in self._unavailable.gaps(instrument, missing)
                for gap in self._asked.gaps(instrument, available)
            ]
            for instrument in self._feed.instruments
            if time.monotonic() >= self._resting_until.get(instrument, 0)
        }
        return {instrument: spans for instrument, spans in gaps.items() if spans}

    def _next_page(self, gaps: dict[str, list[range]]) -> dict[str, range]:
        """For each instrument that lacks some of the next page, one span around all that it lacks there."""
        if self._feed.slow_history:
            position = max(spans[-1][-1] for spans in gaps.values())
        else:
            position = min(spans[0][0] for spans in gaps.values())
        start = position - position % self._feed.page
        stop = start + self._feed.page
        return {
            instrument: range(max(start, inside[0].start), min(stop, inside[-1].stop))
            for instrument, spans in gaps.items()
            if (inside := [span for span in spans if span.start < stop and span.stop > start])
        }

    def _fetch(self, instrument: str, span: range) -> FeedBatch:
        task = f"{instrument} from {self._feed.describe(span.start)}"
        try:
            batch = self._retries.call(task, lambda: self._feed.fetch(instrument, span), ATTEMPTS)
        except Unavailable as failure:
            if instrument not in self._unavailable.spans:
                log.warning("%s: %s; left for later", task, self._retries.explain(failure))
            self._unavailable.add(instrument, span)
            self._unavailable.add(instrument, failure.span)
        except TEMPORARY as failure:
            log.warning("%s: %s; left for later", task, self._retries.explain(failure))
            self._resting_until[instrument] = time.monotonic() + REST_AFTER_FAILING * self._retries.longest
            self._retries.sleep(asked_wait(failure))
        else:
            self._asked.add(instrument, span)
            return replace(batch, complete=self._complete(batch, span))
        return FeedBatch()

    def _complete(self, batch: FeedBatch, span: range) -> range:
        """How much of the span an answer settles. Recent rows may still come, and old ones will not."""
        settled = min(span.stop, self._feed.settled())
        if not batch.rows:
            # An empty page can be a holiday or a hiccup, so it is believed only the second time.
            doubted = next(self._empty.gaps(batch.instrument, span), range(span.stop, span.stop))
            settled = min(settled, doubted.start)
            self._empty.add(batch.instrument, span)
        return range(span.start, max(settled, batch.complete.stop))

    def _report(self, gaps: dict[str, list[range]], position: int) -> None:
        missing = sum(len(span) for spans in gaps.values() for span in spans)
        done = sum(high - low for name in gaps for low, high in self._publisher.covered.spans.get(name, ()))
        log.info("History: at %s, %.1f%% done", self._feed.describe(position), 100 * done / (done + missing))
