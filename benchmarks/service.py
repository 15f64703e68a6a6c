"""A real broker, and the real service on it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psutil

from connectors.kafka.producer import Keyed, Publisher
from corrwatch.archive import Archive
from corrwatch.archive.database import ArchiveError
from tests.support.product import Corrwatch, Service, fetchers_of
from tests.support.servers import Broker, RealBroker

MARKETS = ("fx", "equity", "xrp")


class Installation:
    """A broker and a folder. What is made in them goes when the benchmark ends."""

    def __init__(self, broker: Broker, folder: Path, cleanup: ExitStack) -> None:
        self.broker, self.folder, self._cleanup = broker, folder, cleanup

    def topic(self, messages: Iterable[Keyed] = ()) -> str:
        """A new topic of four partitions that holds these messages."""
        name = f"benchmark.{uuid4().hex}"
        self.broker.create_topic(name)
        self._cleanup.callback(self.broker.delete_topic, name)
        with self.publisher(name) as publisher:
            for message in messages:
                publisher.send(*message)
        return name

    def publisher(self, topic: str) -> Publisher:
        """Without compression, which is Kafka's default and which every peer can read."""
        return Publisher({"bootstrap.servers": self.broker.address, "compression.type": "none"}, topic)

    def install(self, **topics: str) -> Corrwatch:
        """With an empty archive, and these markets' topics."""
        name = uuid4().hex
        settings = {f"{market}__native_topic": topic for market, topic in topics.items()}
        return Corrwatch(
            self.folder / name, kafka__brokers=self.broker.address, kafka__group=name, **settings
        )


@contextmanager
def new_site() -> Iterator[Installation]:
    """It starts Apache Kafka with deploy/kafka.sh, unless TEST_KAFKA names a broker."""
    with ExitStack() as stack:
        folder, address = Path(stack.enter_context(TemporaryDirectory())), os.environ.get("TEST_KAFKA")
        broker = Broker(address) if address else stack.enter_context(RealBroker(folder / "kafka"))
        yield Installation(broker, folder, stack)


def cpu_of(service: Service) -> float:
    """CPU-seconds so far of all the service's threads and its fetchers, without its pool."""
    process = psutil.Process(service.process.pid)
    return float(sum(sum(one.cpu_times()[:2]) for one in (process, *fetchers_of(process))))


def cpu_to_archive(corrwatch: Corrwatch, market: str, rows: int) -> float:
    """The CPU-seconds from the service's launch until its archive accounts for so many rows."""

    def stored() -> bool:
        # Asked of the archive, since scrapes would add to what is being timed.
        assert service.process.poll() is None, service.log
        try:
            with Archive(corrwatch.data_dir) as archive:
                return archive.market(market).intake.tally().counts.total() >= rows
        except ArchiveError:
            return False

    with corrwatch.start("run", market) as service:
        service.wait_for(stored, f"{rows:,} {market} rows", timeout=600)
        return cpu_of(service)
