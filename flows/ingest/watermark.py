"""When a period closes. Closing too early costs only a correction, but the aim is to need none."""

from collections.abc import Callable, Mapping

from connectors.kafka.positions import Partition, Progress
from corrwatch.clock import SECOND

QUIET = 3 * SECOND
"""Under replay, this long without a message closes the open period."""
RECOVERY = 15 * SECOND
"""After an outage, producers get this long to send what they held. librdkafka reconnects within 10 s."""


class Watermark:
    """The least event time over the partitions that have unread messages.

    Once the broker confirms that all it held at some moment has been read, that moment less the feed's
    delay. While any reader has no word from the broker it stands still, so an outage is no quiet market;
    nor is a broker that has only just come back.
    """

    def __init__(self, readers: int, delay: int) -> None:
        self._readers, self._delay = readers, delay
        self._progress: dict[int, Progress] = {}
        self._event_times: dict[Partition, int] = {}
        self._outage, self._recovered_at = False, 0

    def observe(self, reader: int, progress: Progress, event_times: Mapping[Partition, int]) -> None:
        self._progress[reader] = progress
        self._event_times.update(event_times)
        self._outage |= progress.unread is None

    def unread(self) -> dict[Partition, int] | None:
        """None unless every reader has heard from the broker."""
        answers = [progress.unread for progress in self._progress.values() if progress.unread is not None]
        if len(answers) < self._readers:
            return None
        return {partition: count for answer in answers for partition, count in answer.items()}

    def trouble(self) -> str | None:
        return next((progress.trouble for progress in self._progress.values() if progress.trouble), None)

    def value(self, now: int) -> int:
        """0 when nothing can be said; the caller keeps the highest so far."""
        if (unread := self.unread()) is None:
            return 0
        if self._outage:
            self._outage, self._recovered_at = False, now + RECOVERY
        slowest = min((self._event_times.get(partition, 0) for partition in unread), default=0)
        drained_at = min(progress.drained_at for progress in self._progress.values())
        drained = self._when_drained(drained_at) if drained_at >= self._recovered_at else 0
        return max(min(slowest, now - self._delay), drained)

    def _when_drained(self, drained_at: int) -> int:
        return max(drained_at - self._delay, 0)


class ReplayWatermark(Watermark):
    """Follows event time alone, and closes the open period when the messages stop."""

    def __init__(self, readers: int, end_of_open_period: Callable[[], int]) -> None:
        super().__init__(readers, delay=0)
        self._end_of_open_period = end_of_open_period
        self._drained_at = self._busy_at = 0
        self._newest = self._settled = 0
        self._busy = True

    def observe(self, reader: int, progress: Progress, event_times: Mapping[Partition, int]) -> None:
        super().observe(reader, progress, event_times)
        self._busy |= bool(event_times)

    def _when_drained(self, drained_at: int) -> int:
        if drained_at > self._drained_at:
            # Partitions are read at different speeds, so trust only the newest time of the round before.
            self._settled, self._newest = self._newest, max(self._event_times.values(), default=0)
            self._drained_at = drained_at
            if self._busy:
                self._busy_at, self._busy = drained_at, False
        quiet = not self._busy and drained_at - self._busy_at >= QUIET
        return self._end_of_open_period() if quiet else self._settled
