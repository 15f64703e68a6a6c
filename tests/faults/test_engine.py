"""A step that raises, and what measuring does about it."""

import threading
from dataclasses import replace
from itertools import count

import bytewax.operators as op
import pytest
from bytewax.dataflow import Dataflow

from corrwatch.archive import Archive
from corrwatch.archive.facts import FIRST_DAY
from corrwatch.status import MarketStatus
from flows import service
from flows.engine import ArchiveSink, Cluster, GeneratorSource, run_flow, to_archive
from flows.kind import Context
from flows.markets import market_named
from flows.measure.scheduler import Mode
from tests.support.servers import wait_until
from tests.support.simulated import results, settings_for


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("place", ["source", "step", "sink"])
def test_nothing_passes_a_failed_item_and_the_exception_comes_out_as_it_is(place, workers, capfd):
    written = []

    def at(here, number):
        if (here, number) == (place, 3):
            raise KeyError(here)
        return number

    def endless(worker, _):
        for number in count():
            yield [at("source", number)] if worker == 0 else []

    flow = Dataflow("failing")
    numbers = op.input("in", flow, GeneratorSource(endless, threading.Event()))
    keyed = op.map("step", numbers, lambda number: to_archive(at("step", number)))
    op.output("out", keyed, ArchiveSink(lambda number: written.append(at("sink", number))))
    with pytest.raises(KeyError, match=place):
        run_flow(flow, Cluster(workers))
    assert written == [0, 1, 2][: len(written)]
    assert capfd.readouterr().err == ""


def test_a_fault_in_the_mathematics_is_logged_and_tried_again(loaded, reference, monkeypatch, caplog):
    folder, fx, calls = loaded("fx"), market_named("fx"), count()
    status, stop = MarketStatus(watermark=2**62), threading.Event()

    def flaky(context):
        monitor = fx.monitor(context)
        measure = monitor.measure
        monitor.measure = lambda *given: 1 / 0 if next(calls) == 5 else measure(*given)
        return monitor

    monkeypatch.setattr(service, "_RETRY_AFTER", 0.01)
    with Archive(folder, writable=True) as archive:
        archive.database.change("DELETE FROM records")
        archive.watch("fx").worklist.reopen_after(FIRST_DAY)
        context = Context(settings_for(folder), archive, pool=None)
        arguments = replace(fx, monitor=flaky), context, status, Mode.LIVE, stop
        measuring = threading.Thread(target=service._keep_measuring, args=arguments, daemon=True)
        measuring.start()
        wait_until(lambda: not archive.watch("fx").worklist.waiting(), what="every day")
        stop.set()
        measuring.join()
    assert "ZeroDivisionError" in caplog.text
    assert not status.failed
    assert results(folder, "fx") == results(reference("fx"), "fx")
