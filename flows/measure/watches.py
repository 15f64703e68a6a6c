"""A market's watches, as the source, the steps and the sink of its measuring flow."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar

from bytewax.dataflow import Dataflow
from bytewax.inputs import Source
from bytewax.outputs import Sink

from corrwatch.archive import Archive
from corrwatch.archive.database import ArchiveError
from corrwatch.markets.stored import Map
from corrwatch.records import DayFacts, Period, Record
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market
from corrwatch.status import MarketStatus
from flows.engine import Batches, FlowRun, Stopped
from flows.kind import Method, OwnMonitor
from flows.markets import facts_of, method_of
from flows.measure.pruning import prune
from flows.measure.scheduler import Mode
from flows.measure.watch import MeasuredWatch
from flows.measure.window import SlidingWindow, Value, Work

Result = TypeVar("Result")

_LONGEST_WAIT = 1.0


class Watches(Generic[OwnMonitor]):
    """The flow is keyed by watch, and its watches take turns.

    One period is under way at a time, because the next one's window holds its record. An exception in a
    step drops that period and rests its watch, and the others go on.
    """

    def __init__(
        self,
        market: Market,
        archive: Archive,
        settings: Settings,
        status: MarketStatus,
        pool_map: Map,
        mode: Mode,
        stop: threading.Event,
    ) -> None:
        self._market, self._status, self._mode, self._run = market, status, mode, FlowRun(stop)
        self._method: Method[OwnMonitor] = method_of(market.kind)
        self._facts = facts_of(market.kind)
        configured = settings.watches_of(market.name)
        self._watches = [
            MeasuredWatch(watch, self._method, archive, settings, status, pool_map, mode)
            for watch in configured
        ]
        self._prune = partial(prune, archive, market, configured)
        self._under_way = False
        status.resumed_from = max(watch.frontier for watch in self._watches)
        status.watermark = max(status.watermark, status.resumed_from)

    def measure(self) -> None:
        """Run the market's flow. In a backfill it ends when nothing is due; otherwise it waits for more."""
        flow = Dataflow(f"{self._market.name}_measure")
        self._method.build(flow, self)
        self._run.run(flow)

    def due_periods(self) -> Source[tuple[str, Work[None]]]:
        return self._run.source(self._take_turns)

    def read_facts(self, work: Work[None]) -> Work[DayFacts] | None:
        """The step that gives a period its day's facts. A day that has lost them all goes no further."""

        def read(work: Work[Any]) -> Work[DayFacts] | None:
            facts = self._facts.read(work.watch.archive.facts, work.period.day, self._market.settings)
            if not len(facts) and work.watch.drop_if_empty(work.period):
                self._under_way = False
                return None
            return replace(work, value=DayFacts(work.period, facts))

        return self._attempt(read, work)

    def sliding_window(self, resume_state: None) -> SlidingWindow[Any]:
        return SlidingWindow(self._attempt)

    def step(
        self, compute: Callable[[OwnMonitor, Value, Sequence[Record]], Result]
    ) -> Callable[[Work[Value]], Work[Result] | None]:
        """A step that calls this method of each watch's own monitor."""

        def apply(work: Work[Any]) -> Work[Result]:
            return replace(work, value=compute(work.watch.monitor, work.value, work.earlier))

        return partial(self._attempt, apply)

    def archive(self) -> Sink[tuple[str, Work[Record]]]:
        def store(work: Work[Record]) -> None:
            work.watch.store(work.value)
            self._under_way = False

        return self._run.sink(partial(self._attempt, store))

    def _attempt(self, action: Callable[[Work[Value]], Result], work: Work[Value]) -> Result | None:
        try:
            return action(work)
        except (ArchiveError, Stopped) as failure:
            self._run.failure = failure
        except Exception as failure:
            work.watch.fail(failure)
            self._under_way = False
        return None

    def _take_period(self, watch: MeasuredWatch[OwnMonitor]) -> Period | None:
        """A live watch reads a day's rows to see whether it should wait, which can fail as a step can."""
        try:
            return watch.take_period()
        except ArchiveError:
            raise
        except Exception as failure:
            watch.fail(failure)
            return None

    def _take_turns(self, worker: int, workers: int) -> Batches[tuple[str, Work[None]]]:
        """A watch with nothing due is asked again only when the market has news."""
        turns = deque(self._watches)
        while True:
            if self._status.wake.is_set():
                self._status.wake.clear()
                turns.extendleft(reversed([watch for watch in self._watches if watch not in turns]))
            if self._under_way:
                yield []
            elif turns:
                watch = turns.popleft()
                if period := self._take_period(watch):
                    self._under_way = True
                    turns.append(watch)
                    yield [(watch.name, Work(watch, period, None))]
            else:
                self._prune()
                if self._mode is Mode.BACKFILL:
                    return
                yield []
                self._status.wake.wait(_LONGEST_WAIT)
                turns.extend(self._watches)
