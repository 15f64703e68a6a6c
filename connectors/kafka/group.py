"""A copy of the archive's offsets in a Kafka group, for lag tools. corrwatch never reads it."""

import logging
import threading
from collections.abc import Mapping

from confluent_kafka import Consumer, KafkaException, TopicPartition

from connectors.kafka.client import connect
from connectors.kafka.positions import Partition, Position

log = logging.getLogger(__name__)

_COPY_EVERY = 2.0


class GroupOffsets:
    """The group is never joined."""

    def __init__(self, config: Mapping[str, str], group: str) -> None:
        self._consumer = connect(Consumer, {**config, "group.id": group, "enable.auto.commit": False})
        self._wanted: dict[Partition, Position] = {}
        self._closed = threading.Event()
        self._copier = threading.Thread(target=self._keep_copying, name="offsets", daemon=True)
        self._copier.start()

    def copy(self, positions: Mapping[Partition, Position]) -> None:
        """Returns at once. A copy that fails is tried again, and never holds ingest up."""
        self._wanted = {**self._wanted, **positions}

    def close(self) -> None:
        """Give the last copy a moment, but do not wait for a broker that is away."""
        self._closed.set()
        self._copier.join(1)

    def _commit(self, positions: Mapping[Partition, Position]) -> None:
        if offsets := [TopicPartition(*partition, at.offset) for partition, at in positions.items()]:
            self._consumer.commit(offsets=offsets, asynchronous=False)

    def _keep_copying(self) -> None:
        copied: dict[Partition, Position] = {}
        last_round = False
        while not last_round:
            last_round = self._closed.wait(_COPY_EVERY)
            self._consumer.poll(0)
            if (wanted := self._wanted) != copied:
                try:
                    self._commit(wanted)
                    copied = wanted
                except KafkaException as error:
                    log.debug("Offsets were not copied to the group: %s", error)
        self._consumer.close()
