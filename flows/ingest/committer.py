"""Where Kafka's batches enter the archive: facts and offsets in one transaction, and then the watermark."""

import logging
import time
from collections.abc import Callable, Mapping

from connectors.kafka.positions import Loss, Partition, Position
from corrwatch.archive import MarketArchive
from corrwatch.clock import SECOND
from corrwatch.settings.watches import Market
from corrwatch.status import MarketStatus
from flows.ingest.fact_writer import FactWriter
from flows.ingest.kafka import DecodedBatch
from flows.ingest.watermark import ReplayWatermark, Watermark

log = logging.getLogger(__name__)

_COMMIT_EVERY = SECOND


class Committer:
    """Commits one market's batches. What it holds when the process dies is read again, with its offsets."""

    def __init__(
        self,
        market: Market,
        archive: MarketArchive,
        status: MarketStatus,
        *,
        readers: int,
        replay: bool,
        on_commit: Callable[[Mapping[Partition, Position]], None],
    ) -> None:
        self._archive, self._status, self._on_commit = archive, status, on_commit
        self._schedule = market.schedule()
        self.writer = FactWriter(market, archive)
        delay = market.settings.feed_delay
        self._watermark = ReplayWatermark(readers, self._newest_end) if replay else Watermark(readers, delay)
        self._stored = archive.intake.positions()
        self._positions = dict(self._stored)
        self._losses: list[Loss] = []
        self._drained_at: dict[int, int] = {}
        self._answered = [False] * readers
        self._committed_at = 0

    def write(self, batch: DecodedBatch) -> None:
        now, progress = time.time_ns(), batch.progress
        for facts, tally in batch.parts:
            self.writer.add(facts, tally)
        self._positions.update(progress.positions)
        self._losses += progress.losses
        self._answered[batch.reader] = progress.is_answered
        self._watermark.observe(batch.reader, progress, batch.event_times)
        if (newest := max(batch.event_times.values(), default=0)) > self._status.newest_event:
            self._status.newest_event, self._status.heard_at = newest, now

        drained = progress.drained_at != self._drained_at.get(batch.reader)
        self._drained_at[batch.reader] = progress.drained_at
        overdue = not 0 <= now - self._committed_at < _COMMIT_EVERY
        if drained or overdue or progress.unread is None or self.writer.is_full:
            self.commit()

    def commit(self) -> None:
        status = self._status
        if self._positions != self._stored or self._losses or not self.writer.is_empty:
            with self._archive.transaction():
                days = self.writer.commit()
                self._archive.intake.save_positions(self._positions)
                self._record_losses()
                # Noted before the facts show, so that the measuring thread never sees them without it.
                if late := [day for day in days if self._schedule.day_end(day) <= status.watermark]:
                    status.late_at, status.late_day = time.time_ns(), max(late)
            self._stored = dict(self._positions)
        self._committed_at = time.time_ns()
        unread = self._watermark.unread()
        status.broker_up, status.trouble = all(self._answered), self._watermark.trouble()
        status.lag = None if unread is None else sum(unread.values())
        status.watermark = max(status.watermark, self._watermark.value(self._committed_at))
        status.wake.set()
        self._on_commit(self._stored)

    def _record_losses(self) -> None:
        if not self._losses:
            return
        for loss in self._losses:
            log.error("%s", loss.summary)
        memos, lost = self._archive.memos, sum(loss.messages for loss in self._losses)
        memos.put("lost_messages", memos.get("lost_messages", 0) + lost)
        summary = " ".join(loss.summary for loss in self._losses[:8])
        memos.put("last_loss", [time.time_ns(), lost, summary])
        self._losses = []

    def _newest_end(self) -> int:
        day = self._archive.facts.newest_day()
        return 0 if day is None else self._schedule.day_end(day)
