"""The service on a real broker gives the alerts of `backtest`, however often it is restarted."""

import json
import signal

import pyarrow as pa
import pytest

from connectors.kafka.producer import Publisher
from corrwatch.archive import Archive
from corrwatch.clock import SECOND
from tests.support.product import Corrwatch
from tests.support.simulated import QUICK_ENVIRONMENT, days_of, load, rows_of, settings_for

MORE_EPISODES = {"fx": {"shock_quantile": 0.9}, "equity": {"turbulence_quantile": 0.95}, "xrp": {}}


def ends_of_days_within_episodes(folder, market):
    """By the day's position: its end, and the alerts that go on past it."""
    with Archive(folder) as archive:
        records = archive.watch(market).records.newest(len(days_of(market)))[::-1]
    return [
        (record.until, {one.alert for one in record.reading.episodes if one.ends > record.until})
        for record in records
    ]


@pytest.mark.parametrize(
    "market", ["fx", *(pytest.param(one, marks=pytest.mark.slow) for one in ("equity", "xrp"))]
)
def test_restarts_in_an_episode_leave_the_alerts_of_the_backtest(market, kafka, topic, tmp_path):
    days, name = days_of(market), topic()
    own = {f"{market}__{key}": value for key, value in MORE_EPISODES[market].items()} | QUICK_ENVIRONMENT
    offline = Corrwatch(tmp_path / "offline", **own)
    load(market, rows_of(market), settings_for(offline.data_dir, **{market: MORE_EPISODES[market]}))
    backtest = json.loads(offline("backtest", market, "--json").stdout)
    ends = ends_of_days_within_episodes(offline.data_dir, market)
    first, *_, last = (position for position, (_, up) in enumerate(ends[:-1]) if up)

    live = Corrwatch(tmp_path, kafka__brokers=kafka.address, **{f"{market}__native_topic": name}, **own)
    sent, raised, up = 0, set(), set()
    for position, ending in (
        (first, signal.SIGKILL),
        (last, signal.SIGTERM),
        (len(days) - 1, signal.SIGTERM),
    ):
        with live.start("run", market, "--replay") as service:
            service.wait_for(lambda: service.value("broker_up"), "the broker")
            assert all(service.value("alert_active", alert=alert) == 1 for alert in up)
            with Publisher({"bootstrap.servers": kafka.address}, name) as publisher:
                publisher.send_table(pa.concat_tables(days[sent : position + 1]), None, 50)
            sent, (until, up) = position + 1, ends[position]
            service.wait_until_measured(market, sum(map(len, days[:sent])), until // SECOND)
            if sent == len(days):
                assert json.loads(live("backtest", market, "--json").stdout) == backtest
            service.stop(ending)
        alerts = [row for row in live.export("alerts") if row["episode"]]
        assert raised <= (raised := {(row["time"], row["alert"], row["raised_at"]) for row in alerts})

    assert sorted(
        (row["alert"], row["time"], row["episode"], row["summary"], row["status"]) for row in alerts
    ) == sorted(
        (row["alert"], one["time"], one["episode"], one["summary"], "raised")
        for row in backtest
        for one in row["notice_details"]
    )
