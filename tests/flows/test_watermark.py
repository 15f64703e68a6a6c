from connectors.kafka.positions import Partition, Progress
from flows.ingest.watermark import QUIET, ReplayWatermark, Watermark

A, B = Partition("quotes", 0), Partition("quotes", 1)
NOW = 10**12


def test_the_slowest_unread_partition_holds_it_back():
    watermark = Watermark(readers=1, delay=10)
    watermark.observe(0, Progress(unread={A: 5, B: 5}), {A: 900})
    assert watermark.value(NOW) == 0
    watermark.observe(0, Progress(unread={A: 5, B: 5}), {B: 300})
    assert watermark.value(NOW) == 300
    watermark.observe(0, Progress(unread={A: 5}), {})
    assert watermark.value(NOW) == 900


def test_a_drained_broker_gives_its_moment_less_the_delay():
    watermark = Watermark(readers=1, delay=10)
    watermark.observe(0, Progress(unread={}, drained_at=5000), {A: 900})
    assert watermark.value(NOW) == 4990


def test_a_clock_that_runs_ahead_closes_nothing_early():
    watermark = Watermark(readers=1, delay=10)
    watermark.observe(0, Progress(unread={A: 1}), {A: NOW + 500})
    assert watermark.value(NOW) == NOW - 10


def test_it_stands_still_until_every_reader_hears_from_the_broker():
    watermark = Watermark(readers=2, delay=0)
    watermark.observe(0, Progress(unread={}, drained_at=5000), {})
    assert watermark.value(NOW) == 0
    watermark.observe(1, Progress(unread={}, drained_at=4000), {})
    assert watermark.value(NOW) == 4000
    watermark.observe(1, Progress(unread=None, drained_at=4000), {})
    assert (watermark.value(NOW), watermark.unread()) == (0, None)


def test_a_replay_follows_event_time_until_it_falls_quiet():
    watermark = ReplayWatermark(readers=1, end_of_open_period=lambda: 7777)

    def drained(at, times):
        watermark.observe(0, Progress(unread={}, drained_at=NOW + at), times)
        return watermark.value(NOW + at)

    assert [drained(0, {A: 100}), drained(1, {A: 200}), drained(2, {})] == [0, 100, 200]
    assert drained(1 + QUIET, {}) == 7777
