"""The installed command on three real brokers, with its wall clock set back."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from confluent_kafka import Producer

from corrwatch.clock import SECOND
from tests.faults.model.scenes import MARKETS, SETTINGS
from tests.faults.scene import Scene, kill
from tests.support.product import crashed
from tests.support.servers import RealBroker, wait_until

_WATCHDOG_SECONDS = 2.5


class Cluster:
    def __init__(self, servers):
        self._servers, self.delete_topic = servers, servers.delete_topic

    def kill(self, brokers):
        for number in brokers:
            self._servers.brokers[number].kill()

    def revive(self, brokers):
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(RealBroker.start, [self._servers.brokers[number] for number in brokers]))

    def create_topic(self, name, partitions, replicas):
        self._servers.create_topic(name, partitions, {"retention.ms": "-1"}, replicas)

    def send(self, name, messages, milliseconds):
        errors = []
        producer = Producer(
            {"bootstrap.servers": self._servers.address, "log_level": 0, "enable.idempotence": True}
        )
        for partition, key, value in messages:
            producer.produce(
                name, value, key, partition, lambda error, _: errors.append(error), timestamp=milliseconds
            )
        producer.flush(120)
        assert errors == [None] * len(messages)


class Real(ExitStack):
    """A stage for a sequence. Its clock runs on between the times that it is set to."""

    def __init__(self, servers, folder):
        super().__init__()
        self.cluster, self.topics = Cluster(servers), {market: f"model.{market}" for market in MARKETS}
        windows = {f"{market}__{key}": size for market in MARKETS for key, size in SETTINGS[market].items()}
        self._scene = Scene(folder, servers, self.topics, **windows)
        self._shift_file, self._shift = folder / "shift", None
        self._scene.command = (sys.executable, Path(__file__).parents[1] / "shifted.py", self._shift_file)
        self.data_dir = self._scene.data_dir

    def set_clock(self, now):
        shift = now - time.time_ns()
        self._shift = shift if self._shift is None else max(shift, self._shift)
        draft = self._shift_file.with_suffix(".new")
        draft.write_text(str(self._shift))
        draft.replace(self._shift_file)

    def start(self):
        self._service = self.enter_context(self._scene.run())
        self._service.wait_for(self._service.samples, "the listener")

    def kill(self, within):
        """Wherever it happens to be, just after rows were sent."""
        assert not crashed(self._service.log), self._service.log
        kill(self._service)

    def work(self, readable):
        service, now = self._service, (time.time_ns() + self._shift) / SECOND
        for market in readable:
            service.wait_for(
                lambda: (service.value("watermark_timestamp_seconds", market=market) or 0) >= now - 1,  # noqa: B023
                f"the watermark of {market}",
            )

    def settle(self):
        with suppress(TimeoutError):  # A session that lacks closes waits for them.
            wait_until(lambda: not self._service.value("waiting_periods"), 10)
        time.sleep(_WATCHDOG_SECONDS)
