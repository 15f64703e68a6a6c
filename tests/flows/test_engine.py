"""A step that raises, and what measuring does about it."""

import threading
from contextlib import contextmanager
from datetime import timedelta
from itertools import count

import bytewax.operators as op
import pytest
from bytewax.dataflow import Dataflow

from corrwatch.archive import Archive
from corrwatch.archive.facts import FIRST_DAY
from corrwatch.archive.records import RecordStore
from flows.engine import Cluster, FlowRun
from flows.measure import watch as measured_watch
from flows.measure.scheduler import Mode, Scheduler
from flows.measure.watches import Watches
from tests.support.servers import wait_until
from tests.support.simulated import results, view_of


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
            yield [("key", at("source", number))] if worker == 0 else []

    flow, run = Dataflow("failing"), FlowRun(threading.Event())
    numbers = op.input("in", flow, run.source(endless))
    checked = op.filter_map_value("step", numbers, run.guarded(lambda number: at("step", number)))
    op.output("out", checked, run.sink(lambda number: written.append(at("sink", number))))
    with pytest.raises(KeyError, match=place):
        run.run(flow, Cluster(workers))
    assert written == [0, 1, 2][: len(written)]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("divisor", [1, 0])
def test_stock_operators_work_in_a_flow_and_their_exceptions_come_out(divisor):
    def numbers(worker, _):
        yield from ([("key", number)] for number in range(5))

    written = []
    flow, run = Dataflow("stock"), FlowRun(threading.Event())
    divided = op.map_value("divide", op.input("in", flow, run.source(numbers)), lambda n: n // divisor)
    op.output("out", op.collect("pairs", divided, timedelta(hours=1), 2), run.sink(written.append))
    if divisor:
        run.run(flow)
        assert written == [[0, 1], [2, 3], [4]]
    else:
        with pytest.raises(ZeroDivisionError):
            run.run(flow)


@contextmanager
def measuring(view, market):
    """A market's live flow, with every day to be measured again."""
    stop, status = threading.Event(), view.markets[market]
    status.watermark = 2**62
    for watch in view.settings.watches_of(market):
        view.archive.database.change("DELETE FROM records WHERE watch = ?", watch.name)
        view.archive_of(watch).worklist.reopen_after(FIRST_DAY)
    watches = Watches(view.settings.market(market), view.archive, view.settings, status, map, Mode.LIVE, stop)
    thread = threading.Thread(target=watches.measure, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_watch_that_fails_stops_no_other_and_is_tried_again(loaded, reference, monkeypatch, caplog):
    folder, broken, put = loaded("fx"), {"twin"}, RecordStore.put

    def faulty(records, record):
        return 1 / 0 if records._watch in broken and record.reading.values else put(records, record)

    monkeypatch.setattr(RecordStore, "put", faulty)
    monkeypatch.setattr(measured_watch, "RETRY_AFTER", 10**8)
    twin = {"watches": {"twin": {"market": "fx"}}}
    with Archive(folder, writable=True) as archive, measuring(view := view_of(archive, "fx", **twin), "fx"):
        wait_until(lambda: not archive.watch("fx").worklist.waiting(), what="the sound watch")
        assert isinstance(view.watches["twin"].failure, ZeroDivisionError)
        assert view.watches["fx"].failure is None
        broken.clear()
        wait_until(lambda: not archive.watch("twin").worklist.waiting(), what="the mended watch")
    assert "Measuring twin failed" in caplog.text
    assert "ZeroDivisionError" in caplog.text
    assert view.watches["twin"].failure is None
    assert results(folder, "twin", **twin) == results(folder, "fx") == results(reference("fx"), "fx")


def test_a_watch_that_fails_to_choose_its_period_stops_no_other(loaded, monkeypatch):
    choose = Scheduler.next

    def faulty(scheduler, now):
        return 1 / 0 if scheduler._archive.name == "twin" else choose(scheduler, now)

    monkeypatch.setattr(Scheduler, "next", faulty)
    twin = {"watches": {"twin": {"market": "fx"}}}
    with (
        Archive(loaded("fx"), writable=True) as archive,
        measuring(view := view_of(archive, "fx", **twin), "fx"),
    ):
        wait_until(lambda: not archive.watch("fx").worklist.waiting(), what="the sound watch")
    assert isinstance(view.watches["twin"].failure, ZeroDivisionError)
