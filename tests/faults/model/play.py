"""Playing a scene under faults, on a stage: a cluster, a clock and a service, real or not."""

import random
from typing import NamedTuple

from corrwatch.archive import Archive
from corrwatch.clock import DAY, SECOND
from tests.faults.model.scenes import MARKETS
from tests.faults.model.sequences import PARTITIONS, Producer

_BROKERS = frozenset({1, 2, 3})


class Seen(NamedTuple):
    """One market at the end of a step."""

    time: int
    running: bool
    lacking: bool
    """Kafka lost rows, and they have not been sent again."""
    dropped: bool
    """The same, of the producer."""
    misled: bool
    """A wrong price was sent, and its correction may not have been read."""
    whole: bool
    """The service could read all that an undisturbed one has."""
    alerts: list
    records: list


class Play:
    """One market's topic has three replicas, and the other's has one."""

    def __init__(self, stage, scene, faults, seed):
        self._stage, self._scene, self._faults, self._cluster = stage, scene, faults, stage.cluster
        self._producers = [
            Producer(market, replicas, [row for row in scene.rows(market) if row.ready > scene.start])
            for market, replicas in zip(MARKETS, random.Random(seed).sample([[3, 1, 2], [3]], 2), strict=True)
        ]
        self._dead, self._running = frozenset(), False
        self._with_topic, self._misled = set(), set()
        self._to_strike = [fault for fault in faults if fault.kind in ("recreated", "compacted")]
        self._lacking_until = {}

    def through(self, times):
        """Yields what is seen of each market after each step."""
        self._change_topics(-1)
        self._stage.set_clock(self._scene.start + SECOND)
        self._start()
        self._work()
        with Archive(self._stage.data_dir) as archive:
            for step, time in enumerate(times):
                self._step(step, time)
                yield {one.market: self._seen(archive, one, time) for one in self._producers}

    def _step(self, step, time):
        stage, active = self._stage, [fault for fault in self._faults if step in fault.steps]
        self._change_brokers(active)
        self._change_topics(step)
        self._send(step, time, 2)
        if self._running and (killing := next((one for one in active if one.stops_service()), None)):
            stage.kill((None, "commit", "measuring")[killing.variant])
            self._running = False
        if not self._running and not any(fault.keeps_service_down() for fault in active):
            self._start()
        self._work()
        # Late facts settle for two seconds, producers get 15 after an outage, and a start gets 120.
        eventful = active or any(step in (fault.steps.stop, fault.mended) for fault in self._faults)
        for seconds in (20, 40, 140) if eventful else (20,):
            self._send(step, time, seconds)
            self._work()
        if self._running:
            stage.settle()

    def _start(self):
        self._stage.start()
        self._running = True

    def _work(self):
        if self._running:
            self._stage.work([one.market for one in self._producers if self._is_reachable(one)])

    def _change_brokers(self, active):
        dead = frozenset([one.variant + 1 for one in active if one.kind == "dead broker"][:1])
        dead = _BROKERS if any(one.kind == "restart" for one in active) else dead
        self._cluster.kill(dead - self._dead)
        self._cluster.revive(self._dead - dead)
        self._dead = dead

    def _change_topics(self, step):
        """Once all brokers run. A topic is struck as its fault ends, but some are absent all through it."""
        if self._dead:
            return
        begun = [fault for fault in self._to_strike if step >= fault.steps.start]
        self._to_strike = [fault for fault in self._to_strike if step < fault.steps.stop]
        for one in self._producers:
            market, topic = one.market, self._stage.topics[one.market]
            own = [fault for fault in begun if fault.market == market]
            ended = [fault for fault in own if fault not in self._to_strike]
            absent = any(fault.kind == "recreated" and fault.variant == 2 for fault in set(own) - set(ended))
            if market in self._with_topic and (absent or any(fault.kind == "recreated" for fault in ended)):
                self._cluster.delete_topic(topic)
                self._with_topic.remove(market)
            if market not in self._with_topic and not absent:
                self._cluster.create_topic(topic, PARTITIONS, one.replicas)
                self._with_topic.add(market)
            for fault in ended:
                if fault.kind == "compacted" and not absent:
                    self._cluster.compact(topic)
                self._lacking_until[market] = max(fault.mended, self._lacking_until.get(market, 0))

    def _send(self, step, time, seconds):
        self._stage.set_clock(now := time + seconds * SECOND)
        for one in filter(self._is_reachable, self._producers):
            if self._lacking_until.get(one.market, step + 1) <= step:
                del self._lacking_until[one.market]
                one.send_again()
            own = [fault for fault in self._faults if fault.market == one.market]
            if messages := one.messages(time, step, own, catching_up=seconds > 2):
                self._cluster.send(self._stage.topics[one.market], messages, now // 10**6)
            if one.wrong:
                self._misled.add(one.market)

    def _is_reachable(self, producer):
        return producer.market in self._with_topic and not self._dead.issuperset(producer.replicas)

    def _seen(self, archive, producer, time):
        market = producer.market
        lacking, misled = market in self._lacking_until, market in self._misled
        whole = self._running and self._is_reachable(producer) and not (lacking or producer.owes(time))
        if whole:
            self._misled.discard(market)
        state = self._running, lacking, bool(producer.dropped), misled, whole
        return Seen(time, *state, *stored(archive, self._scene, market))


def stored(archive, scene, market):
    """The market's alerts and records from the scene's first day on."""
    first = scene.start // DAY
    alerts = [logged for logged in archive.alerts.between(first) if logged.market == market]
    sql = "SELECT day, until, closed, reading, state FROM records WHERE watch = ? AND day >= ? ORDER BY day"
    return alerts, archive.database.query(sql, market, first)
