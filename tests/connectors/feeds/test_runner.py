"""The runner's parts, apart from any one vendor."""

import threading
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.errors import InputError
from connectors.feeds.coverage import CoveredSpans
from connectors.feeds.feed import FeedBatch, TemporaryFailure
from connectors.feeds.publisher import CheckpointedPublisher
from connectors.feeds.retries import Retries
from connectors.feeds.transport import JsonApi, RateLimiter
from connectors.kafka.producer import Publisher
from tests.connectors.feeds.fx_vendors import DukascopyServer
from tests.connectors.feeds.vendor import at

FRIDAY = at("2024-06-07T15:02:30")
spans = st.builds(range, st.integers(0, 40), st.integers(0, 40))


@settings(derandomize=True, deadline=None)
@given(st.lists(spans, max_size=8), spans)
def test_gaps_are_the_difference_of_sets(added, within):
    covered = CoveredSpans()
    for span in added:
        covered.add("x", span)
    gaps = list(covered.gaps("x", within))
    assert [position for gap in gaps for position in gap] == sorted(set(within).difference(*added))
    assert all(first.stop < second.start for first, second in pairwise(gaps))


def test_backoff_doubles_to_a_limit_and_heeds_the_server(rig):
    waits, asked = [], iter([0, 0, 500, 0, 0, 0, 0, 0, 0])
    retries = Retries(rig(DukascopyServer(FRIDAY)).feed(), 1, threading.Event())
    retries.sleep = lambda seconds: seconds and waits.append(int(seconds))

    def fail():
        raise TemporaryFailure("down", next(asked))

    with pytest.raises(TemporaryFailure):
        retries.call("task", fail, attempts=9)
    assert waits == [1, 2, 500, 8, 16, 32, 60, 60]


@pytest.mark.parametrize(
    ("header", "wait"), [("120", 120), ("Fri, 07 Jun 2024 15:00:00 GMT", 0), ("soon", 0)]
)
def test_a_rate_limit_slows_the_pace(servers, header, wait):
    vendor, pace = servers(DukascopyServer(FRIDAY)), RateLimiter(100)
    vendor.faults.append((429, {"Retry-After": header}))
    with pytest.raises(TemporaryFailure, match="429") as raised:
        JsonApi(vendor.url, pace, 5).get("/v1/candles/minute/EUR-USD/BID/2024/6/3", {}, dict)
    assert (raised.value.wait, pace.interval) == (wait, 0.02)


def test_an_instrument_that_keeps_failing_is_left_for_later(rig, caplog):
    rig = rig(DukascopyServer(FRIDAY))
    rig.vendor.faults += [(500, {})] * 8
    rig.fill()
    rig.wait_for(lambda: {pair for pair, _ in rig.lacking()} == {"EUR/USD"})
    assert "EUR/USD from 2024-06-04 00:00: 127.0.0.1 answers 500; left for later" in caplog.messages
    rig.fill()
    rig.wait_for_everything()


def test_other_producers_do_not_move_the_checkpoint(rig):
    rig = rig(DukascopyServer(FRIDAY))
    rig.fill()
    rig.vendor.now += 3_600
    with Publisher(rig.kafka, rig.topic) as other:
        other.send(b'{"time": %d, "pair": "EUR/USD", "price": 1.1}' % rig.vendor.now, "EUR/USD")
    assert rig.fill() == 2 * 12


def test_a_topic_made_anew_is_filled_again(rig, kafka):
    rig = rig(DukascopyServer(FRIDAY))
    whole = rig.fill()
    kafka.delete_topic(rig.topic)
    assert rig.fill() == whole


def test_rows_that_kafka_refused_are_not_checkpointed(rig, kafka, topic):
    rig = rig(DukascopyServer(FRIDAY))
    small, feed = topic(config={"max.message.bytes": "200"}), rig.feed()
    with CheckpointedPublisher(rig.kafka, small, feed) as publisher:
        publisher.publish([FeedBatch("EUR/USD", [{"price": 1}], range(10))])
        publisher.commit()
        publisher.publish([FeedBatch("EUR/USD", [{"price": 1 / n} for n in range(1, 400)], range(10, 20))])
        with pytest.raises(InputError, match="did not take every message"):
            publisher.commit()
    with CheckpointedPublisher(rig.kafka, small, feed) as publisher:
        assert publisher.covered.spans == {"EUR/USD": [(0, 10)]}


def test_a_foreign_checkpoint_is_refused(rig):
    rig = rig(DukascopyServer(FRIDAY))
    whole = rig.fill()
    with Publisher(rig.kafka, f"{rig.topic}.dukascopy.progress") as other:
        other.send(b"hello", "dukascopy")
    with pytest.raises(InputError, match="--reload"):
        rig.fill()
    assert rig.fill(reload=True) == whole


@pytest.mark.slow
def test_a_feed_outlasts_a_broker_restart(rig, own_kafka):
    broker = own_kafka()
    rig = rig(DukascopyServer(FRIDAY), on=broker)
    with rig.running():
        rig.wait_for_everything()
        broker.stop()
        asked = len(rig.vendor.requests)
        rig.vendor.now += 3_600
        rig.wait_for(lambda: len(rig.vendor.requests) > asked)
        broker.start()
        rig.wait_for_everything()
