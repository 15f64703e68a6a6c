"""The output topic: each reading and alert as JSON, at least once, and again whenever it changes."""

import hashlib
import threading
from math import inf

import msgspec

from connectors.errors import InputError
from connectors.kafka.producer import Publisher
from corrwatch.archive.output import OutputRow
from corrwatch.archive.receivers import StoredReceiver
from corrwatch.clock import iso, to_date
from corrwatch.export import alert_rows
from corrwatch.notify.sender import Sender
from corrwatch.view import ServiceView

_BATCH = 500
_FLUSH_SECONDS = 5.0


class OutputSender(Sender):
    def __init__(self, view: ServiceView, topic: str) -> None:
        receiver = StoredReceiver("kafka.output_topic", "Kafka", topic)
        super().__init__(view, receiver, view.archive.output.arrivals())
        self._topic = topic
        self._publisher: Publisher | None = None

    def send_due(self, stop: threading.Event) -> float:
        queue = self._view.archive.output
        while not stop.is_set() and (rows := queue.waiting(_BATCH)):
            markets = {name: one.market for name, one in self._view.archive.stored_watches().items()}
            contents = {row: self._content(row, markets.get(row.watch)) for row in rows}
            digests = {row: _digest(content) for row, content in contents.items()}
            # Measuring a day again touches its reading and alerts even if they come out the same.
            if changed := [row for row in rows if digests[row] != row.sent]:
                queue.note_sending([row for row in changed if row.sent != ""])
                self._publish([(self._message(row, contents[row]), row.watch) for row in changed])
            queue.note_sent(digests)
        return inf

    def _publish(self, messages: list[tuple[bytes, str]]) -> None:
        """A producer that has failed is replaced, so that nothing stale is left in its queue."""
        self._note_sending()
        publisher = self._publisher or Publisher(self._view.settings.kafka.client_config(), self._topic)
        try:
            if publisher is not self._publisher:
                publisher.open(patient=False)
            for value, key in messages:
                publisher.send(value, key)
            publisher.flush(_FLUSH_SECONDS)
        except (ConnectionError, InputError):
            publisher.close()
            self._publisher = None
            raise
        self._publisher = publisher

    def _content(self, row: OutputRow, market: str | None) -> dict[str, object] | None:
        """None if it no longer exists."""
        archive, settings = self._view.archive, self._view.settings
        if row.alert:
            if (logged := archive.alerts.get(row.watch, row.alert, row.time)) is None:
                return None
            header, cells = alert_rows([logged], settings)
            return dict(zip(map(str, header), cells, strict=True)) | {"drivers": logged.alert.drivers}
        for dated in archive.watch(row.watch).records.readings(row.time, row.time):
            return {"market": market, "values": dated.reading.values}
        return None

    def _message(self, row: OutputRow, content: dict[str, object] | None) -> bytes:
        head = {
            "id": row.change,
            "changed_at": row.changed_at,
            "deleted": content is None,
            "watch": row.watch,
        }
        subject = (
            {"type": "alert", "alert": row.alert, "time": iso(row.time)}
            if row.alert
            else {"type": "reading", "date": str(to_date(row.time))}
        )
        return msgspec.json.encode(head | subject | (content or {}))


def _digest(content: dict[str, object] | None) -> str | None:
    return hashlib.blake2b(msgspec.json.encode(content), digest_size=12).hexdigest() if content else None
