"""The service in this process. Its flows and its watchdog take turns, so a seed always gives the same run."""

import threading
import time
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from unittest.mock import patch

from connectors.kafka.fetching import _Fetching
from connectors.kafka.offsets import OffsetPoller
from corrwatch.adoption import adopt_settings
from corrwatch.archive import Archive
from corrwatch.clock import SECOND
from corrwatch.view import ServiceView
from flows.engine import FlowRun, Stopped
from flows.ingest.committer import Committer
from flows.ingest.kafka import KafkaInput, kafka_flow
from flows.ingest.topics import wanted_topics
from flows.measure.scheduler import Mode
from flows.measure.watch import MeasuredWatch
from flows.measure.watches import Watches
from flows.service.watchdog import Watchdog
from tests.faults.model.scenes import INSTRUMENTS, MARKETS, SETTINGS
from tests.faults.model.stand_in import Cluster, NothingToFetch
from tests.support.simulated import settings_for


class Turns:
    """A thread that runs only during `take`, and each time until it calls `rest`."""

    def __init__(self, run):
        self._go, self._done = SimpleQueue(), SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=[run], daemon=True)
        self._thread.start()

    def take(self):
        self._go.put(True)
        if failure := self._done.get():
            raise failure

    def rest(self):
        self._done.put(None)
        if not self._go.get():
            raise Stopped

    def kill(self):
        self._go.put(False)
        self._thread.join()

    def _run(self, run):
        try:
            if self._go.get():
                run()
        except BaseException as failure:
            self._done.put(failure)


class Wake(threading.Event):
    """A measuring flow's turn ends when it would wait for news."""

    def __init__(self, turns):
        super().__init__()
        self.wait = lambda seconds: turns.rest()


class Timer:
    """Ingest's turn ends when its readers have had no news for long enough to empty the flow.

    With a backlog it ends after each fetch, so that measuring sees a market that is read in part.
    """

    def __init__(self):
        self.turns, self.has_backlog, self._idle = None, False, 0

    def wait(self):
        self._idle += 1
        if self.has_backlog or self._idle > 3 * len(MARKETS):
            self._idle = 0
            self.turns.rest()
            self.has_backlog = False
        return 0

    def note(self, progress):
        self._idle = 0
        self.has_backlog |= sum((progress.unread or {}).values()) > 2 * len(INSTRUMENTS["fx"])


class Fetcher:
    """The fetcher's program, without a process of its own."""

    def __init__(self, order):
        self._fetching = _Fetching(order)

    def report(self, seconds):
        reports = self._fetching.reports()
        next(reports)
        with suppress(NothingToFetch):
            return next(reports)

    def close(self):
        pass


class Poller(OffsetPoller):
    """Asks when it is told to."""

    def _watch(self):
        pass

    def ask(self):
        self._latest = self._ask()


class Service:
    """The parts that `serve` puts together, without the listener, the pools and the senders."""

    def __init__(self, settings):
        self.archive = archive = Archive(settings.data_dir, writable=True)
        view, stop = ServiceView.of(archive, settings), threading.Event()
        self._measuring, inputs = [], []
        for name, market in settings.markets.items():
            adopt_settings(archive, settings, market)
            status, stored = view.markets[name], archive.market(name)
            self._measuring.append(
                Turns(Watches(market, archive, settings, status, map, Mode.LIVE, stop).measure)
            )
            status.wake = Wake(self._measuring[-1])
            committer = Committer(market, stored, status, readers=1, replay=False, on_commit=len)
            inputs.append(KafkaInput(market, stored.intake.positions(), committer.write, stored.changes.cuts))
        self._poller = Poller(settings.kafka.client_config(), *wanted_topics(settings))
        run, timer = FlowRun(stop), Timer()
        flow = kafka_flow(inputs, settings.kafka, self._poller, timer, run)
        self._ingest = timer.turns = Turns(lambda: run.run(flow))
        self._view, self._timer, self._watchdog = view, timer, Watchdog(view)

    def work(self):
        """Says whether there is a backlog left. If not, the watchdog has looked."""
        self._poller.ask()
        self._ingest.take()
        for turns in self._measuring:
            turns.take()
        for status in self._view.watches.values():
            if status.failure:
                raise status.failure
        if not self._timer.has_backlog:
            self._watchdog.look(time.time_ns())
        return self._timer.has_backlog

    def kill(self):
        """What was not committed is gone."""
        for turns in (self._ingest, *self._measuring):
            turns.kill()
        self.archive.close()


class InProcess(ExitStack):
    """A stage for a sequence: a cluster, a clock and a service."""

    def __init__(self, folder):
        super().__init__()
        self.data_dir, self.cluster, self._service, self._now = folder, Cluster(), None, 0
        self._settings = settings_for(folder, **SETTINGS).only(MARKETS)
        self.topics = {name: market.settings.native_topic for name, market in self._settings.markets.items()}
        stand_ins = {
            "time.time_ns": lambda: self._now,
            "time.monotonic": lambda: self._now / SECOND,
            "connectors.kafka.reader.Fetcher": Fetcher,
        }
        for name, stand_in in (stand_ins | self.cluster.clients()).items():
            self.enter_context(patch(name, stand_in))
        self.callback(lambda: self._service and self._service.kill())

    def set_clock(self, now):
        self._now = max(self._now, now)

    def start(self):
        self._service = Service(self._settings)

    def kill(self, within):
        """It dies `within` the next commit or the next measuring, or else at rest."""
        if within:
            step = {"commit": (Committer, "commit"), "measuring": (MeasuredWatch, "store")}[within]
            with patch.object(*step, side_effect=Stopped), suppress(Stopped):
                self._service.work()
        self._service.kill()
        self._service = None

    def work(self, readable):
        while self._service.work():
            self._now += SECOND

    def settle(self):
        """Nothing runs between the calls of `work`."""
