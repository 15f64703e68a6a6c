import logging

import pytest

from connectors.errors import InputError
from connectors.feeds.feed import TemporaryFailure
from connectors.feeds.fx import is_weekend
from tests.connectors.feeds.fx_vendors import DukascopyServer, OandaServer
from tests.connectors.feeds.vendor import at

FRIDAY = at("2024-06-07T15:02:30")


@pytest.mark.parametrize(
    ("last_open", "first_shut", "last_shut", "first_open"),
    [
        ("2024-06-07T20:59", "2024-06-07T21:00", "2024-06-09T20:59", "2024-06-09T21:00"),
        ("2024-11-01T20:59", "2024-11-01T21:00", "2024-11-03T21:59", "2024-11-03T22:00"),
    ],
)
def test_the_weekend_follows_new_york(last_open, first_shut, last_shut, first_open):
    shut = [is_weekend(at(text)) for text in (last_open, first_shut, last_shut, first_open)]
    assert shut == [False, True, True, False]


@pytest.mark.parametrize("kind", [DukascopyServer, OandaServer])
def test_nothing_is_asked_at_the_weekend(rig, kind):
    rig = rig(kind(at("2024-06-07T21:25")))
    rig.fill()
    rig.wait_for_everything()
    rig.vendor.requests.clear()
    rig.vendor.now = at("2024-06-09T20:30")
    assert (rig.fill(), rig.vendor.requests) == (0, [])


@pytest.mark.parametrize("now", ["2024-06-06T15:02:30", "2024-06-07T00:14:30", "2024-06-07T21:14:30"])
def test_a_late_source_leaves_no_gap_and_no_unfinished_price(rig, now):
    rig = rig(DukascopyServer(at(now)))
    rig.vendor.lag = 15 * 60
    rig.fill()
    assert rig.lacking()
    rig.vendor.now += 20 * 60
    rig.vendor.lag = 0
    rig.fill()
    rig.wait_for_everything()


def test_an_empty_day_is_believed_the_second_time(rig):
    rig = rig(DukascopyServer(at("2024-06-06T00:00:30")))
    rig.instruments["pair"] = ["EUR/USD"]
    rig.vendor.faults += ["empty"] * 100
    with rig.running(history_days=2) as publisher:
        rig.wait_for(lambda: publisher.covered.spans)
    assert sum(path.endswith("BID/2024/6/4") for path in rig.vendor.requests) == 2
    # The last six hours may yet come.
    assert publisher.covered.spans["EUR/USD"][-1][1] <= at("2024-06-05T18:00")


def test_an_unknown_pair_is_named_once_and_spares_the_others(rig, caplog):
    rig = rig(DukascopyServer(FRIDAY))
    rig.instruments["pair"] = ["ABCXYZ", "usd_eur", "USDJPY"]
    rig.fill()
    rig.wait_for_everything()
    assert caplog.messages == ["ABC/XYZ from 2024-06-04 00:00: 127.0.0.1 answers 404; left for later"]


@pytest.mark.parametrize("answer", [(202, {"x-amzn-waf-action": "challenge"}), (403, {})])
def test_a_browser_check_is_waited_out(rig, answer):
    rig = rig(DukascopyServer(FRIDAY))
    rig.vendor.faults.append(answer)
    with pytest.raises(TemporaryFailure, match="only browsers") as raised:
        rig.feed().fetch("EUR/USD", range(int(FRIDAY) - 450, int(FRIDAY) - 150))
    assert raised.value.wait == 900


def test_a_quote_is_the_top_of_a_tradeable_book(rig):
    stream = rig(OandaServer(FRIDAY)).feed().listen()
    rows = [row for _ in range(7) for row in next(stream).rows]
    quote = {"time": "2024-06-07T15:02:30.000000000Z", "bid": 200, "ask": 202}
    assert rows == [quote | {"pair": "EUR/USD"}, quote | {"pair": "USD/JPY"}]


def test_a_whole_page_is_within_the_limit_of_5000_candles(rig):
    feed = rig(OandaServer(FRIDAY)).feed()
    start = (int(FRIDAY) // feed.page - 1) * feed.page
    batch = feed.fetch("EUR/USD", range(start, start + feed.page))
    assert len(batch.rows) > 11 * 288


@pytest.mark.parametrize(("wrong", "remedy"), [("token", "oanda.token"), ("account", "oanda.account")])
def test_wrong_credentials_stop_the_feed_and_stay_secret(rig, caplog, wrong, remedy):
    caplog.set_level(logging.DEBUG)
    rig = rig(OandaServer(FRIDAY))
    with pytest.raises(InputError, match=remedy) as raised, rig.running(**{wrong: "mistyped-key"}):
        rig.wait_for(lambda: False)
    for secret in "mistyped-key", rig.vendor.token:
        assert secret not in f"{raised.value} {caplog.text}"


@pytest.mark.parametrize("status", [429, 403])
def test_a_standing_refusal_stops_the_feed_though_other_requests_are_served(rig, status):
    rig = rig(DukascopyServer(FRIDAY))
    feed, day = rig.feed(), int(at("2024-06-05T00:00"))

    def refused(failure):
        rig.vendor.faults.append((status, {}))
        with pytest.raises(failure) as raised:
            feed.fetch("EUR/USD", range(day, day + 300))
        return str(raised.value)

    refused(TemporaryFailure)
    assert feed.fetch("EUR/USD", range(day, day + 300)).rows
    rig.vendor.now += 3_600
    refused(TemporaryFailure)
    rig.vendor.now += 1_800
    assert feed.fetch("USD/JPY", range(day, day + 300)).rows
    assert "feed oanda" in refused(InputError)
