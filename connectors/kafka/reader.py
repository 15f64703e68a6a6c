"""Reading a share of some topics' partitions from known offsets, with no consumer group in charge."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

from connectors.kafka.caution import Caution
from connectors.kafka.fetcher import Fetcher, FetcherEnded
from connectors.kafka.offsets import BrokerOffsets, Extent
from connectors.kafka.positions import Loss, Partition, Position, Progress
from connectors.kafka.reports import Delivery, FetchReport, Order, Pace, Start

log = logging.getLogger(__name__)

BACKLOG_MESSAGES = 20_000
"""More unread messages than this are a backlog."""
STALLED_AFTER = 10
"""A partition that has not moved for so many of the broker's answers, one a second, gets a new fetcher."""
_TUNING = {
    "fetch.queue.backoff.ms": 10,  # The default stalls a backlog for a second at a time.
    "queued.max.messages.kbytes": 32 * 1024,
    "fetch.max.bytes": 2**20,  # Expanded, a fetch must fit into the fetcher's memory.
}
_OURS_TO_DECIDE: dict[str, str | int | bool] = {
    "enable.auto.commit": False,
    "enable.partition.eof": True,  # Only this passes a gap at a partition's end.
    "auto.offset.reset": "error",  # Anything else skips lost messages in silence.
    "allow.auto.create.topics": False,
    "isolation.level": "read_committed",
    "message.max.bytes": 100_000,  # It is meant for producers, but may not exceed `fetch.max.bytes`.
}


@dataclass(frozen=True)
class Share:
    """One of several readers that split the partitions between them."""

    index: int = 0
    count: int = 1

    def has(self, partition: Partition) -> bool:
        return (crc32(partition.topic.encode()) + partition.number) % self.count == self.index


class TopicReader:
    """Takes up new topics and partitions, and says what was lost unread and what keeps it from reading.

    It commits nothing. Whoever stores the messages stores the positions that came with them. Its remedy for
    every change and fault is a new fetcher, which starts from those positions.
    """

    def __init__(
        self,
        config: Mapping[str, str],
        topics: Sequence[str],
        latest_offsets: Callable[[], BrokerOffsets | None],
        saved: Mapping[Partition, Position],
        share: Share,
        *,
        skip_history: bool = False,
        with_keys: bool = True,
    ) -> None:
        self._config = {"group.id": "corrwatch", **_TUNING, **config, **_OURS_TO_DECIDE}
        self._with_keys = with_keys
        self._topics, self._latest_offsets, self._share = topics, latest_offsets, share
        self._positions = {
            partition: position for partition, position in saved.items() if share.has(partition)
        }
        self._skip_history = set(topics) - {partition.topic for partition in saved} if skip_history else set()
        self._owed_from: dict[Partition, int] = {}
        self._assigned: set[Partition] = set()
        self._adrift: set[Partition] = set()
        self._unmoved: Counter[Partition] = Counter()
        self._moved: set[Partition] = set()
        self._troubles: dict[Partition, str] = {}
        self._losses: list[Loss] = []
        self._fetcher: Fetcher | None = None
        self._caution, self._pace = Caution(), Pace.FULL
        self._resting = False
        self._answer: BrokerOffsets | None = None
        self._draining: BrokerOffsets | None = None
        self._drained_at = 0

    def poll(self, seconds: float) -> tuple[list[Delivery], Progress] | None:
        """Wait so long for messages. None if there is no news of any kind."""
        answer, before = self._latest_offsets(), self._answer
        if answer and answer is not before:
            self._answer = answer
            self._follow(answer)
        report = self._fetch(seconds)
        if self._answer is None or (report is None and answer is before):
            return None
        return report.deliveries if report else [], self._progress(self._answer)

    def close(self) -> None:
        if self._fetcher:
            self._fetcher.close()
        self._fetcher = None

    def _mine(self, answer: BrokerOffsets) -> dict[Partition, Extent]:
        extents = answer.extents.items()
        return {
            partition: extent
            for partition, extent in extents
            if partition.topic in self._topics and self._share.has(partition)
        }

    def _follow(self, answer: BrokerOffsets) -> None:
        extents = self._mine(answer)
        kept = {
            partition
            for partition in self._assigned & extents.keys()
            if extents[partition].topic_id == self._positions[partition].topic_id
        }
        # A partition that has just failed is judged by the next answer, which is surely asked for after that.
        new = extents.keys() - kept - self._adrift
        for partition in new:
            start = self._resume(partition, extents[partition])
            self._positions[partition] = Position(extents[partition].topic_id, start)
        if new or kept != self._assigned:
            self._caution.trials.clear()
            self.close()
        self._assigned, self._adrift, self._resting = kept | new, set(), False
        self._troubles = {at: trouble for at, trouble in self._troubles.items() if at in extents}
        self._skip_history &= answer.unknown  # A topic that appears later has no history.
        self._notice_stalls(self._unread(answer))
        if self._pace is not self._caution.pace:
            self.close()

    def _resume(self, partition: Partition, extent: Extent) -> int:
        saved = self._positions.get(partition)
        if saved is None:
            self._owed_from[partition] = extent.high
            return extent.high if partition.topic in self._skip_history else extent.low
        if saved.topic_id != extent.topic_id or saved.offset > extent.high:
            summary = (
                f"{partition} was recreated or cut back, and whatever followed offset {saved.offset} is lost."
            )
            self._losses.append(Loss(0, summary))
            self._owed_from.pop(partition, None)
            return extent.low
        if saved.offset < extent.low:
            span = f"offsets {saved.offset} to {extent.low - 1} of {partition}"
            summary = f"Kafka deleted {span} before they were read."
            self._losses.append(Loss(extent.low - saved.offset, summary))
        return max(saved.offset, extent.low)

    def _notice_stalls(self, unread: Mapping[Partition, int]) -> None:
        trials = self._caution.trials
        waiting = [trials[0].partition] if trials else list(unread.keys() | self._troubles.keys())
        self._unmoved = Counter({partition: self._unmoved[partition] for partition in waiting})
        # Behind the backlog of a partition that moves, the others may only be waiting for their turn.
        moving = [at for at, count in unread.items() if count > BACKLOG_MESSAGES and at in self._moved]
        self._moved.clear()
        for partition in [] if moving else waiting:
            self._unmoved[partition] += 1
            # The later fetchers get longer, in case one fetch is just that slow.
            if self._unmoved[partition] % (6 * STALLED_AFTER) in (STALLED_AFTER, 2 * STALLED_AFTER):
                stalled = f"{partition} has unread messages, but Kafka does not hand them over."
                self._troubles.setdefault(partition, stalled)
                self.close()

    def _fetch(self, seconds: float) -> FetchReport | None:
        if not self._fetcher and self._assigned and not self._resting:
            self._pace = self._caution.pace
            self._fetcher = Fetcher(Order(self._config, self._starts(), self._pace, self._with_keys))
        if not self._fetcher:
            time.sleep(seconds)
            return None
        try:
            report = self._fetcher.report(seconds)
        except FetcherEnded as end:
            self.close()
            if end.overflowed:
                self._overflowed()
            self._resting = not end.overflowed
            return None
        return report and self._take(report)

    def _starts(self) -> list[Start]:
        starts = {
            at: Start(at, self._positions[at].offset, self._owed_from.get(at, 0)) for at in self._assigned
        }
        if not self._caution.trials:
            return list(starts.values())
        trial = self._caution.trials[0]
        return [
            starts[trial.partition] if trial.bad is None else Start(trial.partition, trial.offset, trial.end)
        ]

    def _take(self, report: FetchReport) -> FetchReport:
        self._troubles.update(report.troubles)
        if report.adrift:
            self._adrift.update(report.adrift)
            self._assigned -= self._adrift
            self._caution.trials.clear()
            self.close()
            return FetchReport()
        if self._caution.trials and report.reached:
            ahead = self._caution.trials[0].bad is not None
            self.close()
            self._unmoved.clear()
            self._judge(readable=True)
            if ahead:  # Earlier messages may be readable too, and come first.
                return FetchReport()
        for partition, offset in report.reached:
            self._move(partition, offset)
        self._losses += report.losses
        return report

    def _move(self, partition: Partition, offset: int) -> None:
        self._positions[partition] = self._positions[partition]._replace(offset=offset)
        self._troubles.pop(partition, None)
        self._unmoved.pop(partition, None)
        self._moved.add(partition)

    def _overflowed(self) -> None:
        assert self._answer is not None
        self._unmoved.clear()
        if self._caution.trials:
            self._judge(readable=False)
            return
        if self._pace is Pace.FULL:
            log.warning("A fetch from %s failed, so batches are read one by one", ", ".join(self._topics))
        extents = self._mine(self._answer)
        spans = {at: range(self._positions[at].offset, extents[at].high) for at in self._assigned}
        self._caution.overflowed({partition: span for partition, span in spans.items() if span})
        self._resting = not any(spans.values())

    def _judge(self, *, readable: bool) -> None:
        if refused := self._caution.note(readable=readable):
            self._move(refused.partition, refused.end)
            self._losses.append(refused.loss())

    def _trouble(self, answer: BrokerOffsets) -> str | None:
        troubles = [
            answer.outage,
            *(answer.troubles.get(topic) for topic in self._topics),
            *(trial.refusal() for trial in self._caution.trials if trial.bad is not None),
            *(trouble for _, trouble in sorted(self._troubles.items())),
        ]
        return next(filter(None, troubles), None)

    def _progress(self, answer: BrokerOffsets) -> Progress:
        losses, self._losses = tuple(self._losses), []
        if trouble := self._trouble(answer):
            self._draining = None
            is_answered = answer.unknown.isdisjoint(self._topics)
            return Progress(dict(self._positions), None, self._drained_at, losses, trouble, is_answered)
        # Under load the newest answer is never quite caught up with, so an older one is kept to aim at.
        unread = self._unread(answer)
        if not unread:
            self._drained_at, self._draining = answer.asked_at, None
        elif self._draining is None or not self._unread(self._draining):
            self._drained_at = self._draining.asked_at if self._draining else self._drained_at
            self._draining = answer
        return Progress(dict(self._positions), unread, self._drained_at, losses)

    def _unread(self, answer: BrokerOffsets) -> dict[Partition, int]:
        unread = {}
        for partition, extent in self._mine(answer).items():
            reached = self._positions[partition].offset if partition in self._assigned else extent.low
            if reached < extent.high:
                unread[partition] = extent.high - reached
        return unread
