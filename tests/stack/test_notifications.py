"""From real Kafka through the service, Prometheus and Alertmanager to a webhook.

The rules and routes are the shipped ones, with their times cut to seconds.
"""

import time
from datetime import date, timedelta
from functools import partial
from itertools import chain
from urllib.parse import urlsplit

import pytest
import yaml

from connectors.simulator import fx
from tests.stack.committed import ALERTMANAGER, PROMETHEUS_RULES, word
from tests.support.components import require
from tests.support.product import Corrwatch
from tests.support.servers import Alertmanager, Webhook, wait_until

FIRST = date(2023, 1, 1)
DAY = timedelta(1)
HOLD, BRIDGE, REPEAT = 5, 2, 10
"""In seconds: how long a notice is served, a rule looks back, and a day lasts for Alertmanager."""


def shortened(path, changes):
    text = path.read_text()
    for shipped, short in changes.items():
        assert shipped in text
        text = text.replace(shipped, short)
    return text


def shock_and_worse(simulation, shock):
    """The shock's day until 16:00; and then an hour in which its currency has lost another 3%."""
    rows = simulation.rows(shock.day).to_pandas()
    hour, currency = rows["time"].dt.hour, shock.story[:3]
    fall = rows["pair"].str.endswith(currency) * 0.03 - rows["pair"].str.startswith(currency) * 0.03
    worse = rows.assign(close=rows["close"] * (1 + fall))
    return rows[hour < 16], worse[hour == 16]


@pytest.fixture
def webhook(servers):
    return servers(Webhook())


@pytest.fixture
def watching(tmp_path, prometheus, servers, webhook):
    """`watching(address)` starts a Prometheus whose alerts go through Alertmanager to the webhook."""
    require(Alertmanager.installed(), "Alertmanager is not on PATH")
    rules = tmp_path / "rules.yml"
    rules.write_text(shortened(PROMETHEUS_RULES, {"for: 2m": "for: 2s", "[5m]": f"[{BRIDGE}s]"}))
    routes = {
        "http://webhook.invalid/": webhook.url,
        "group_wait: 10s": "group_wait: 0s\n  group_interval: 1s",
        "group_wait: 30s": "group_wait: 3s",
        "group_interval: 1m": "group_interval: 1s",
        "repeat_interval: 24h": f"repeat_interval: {REPEAT}s",
    }
    config = yaml.safe_load(shortened(ALERTMANAGER, routes))
    alertmanager = servers(Alertmanager(tmp_path / "alertmanager", config))
    return partial(prometheus, rule_files=[rules], alertmanager=alertmanager.address)


def test_each_fresh_notice_is_told_once_and_an_outage_until_it_ends(
    tmp_path, kafka, topic, watching, webhook, file_of
):
    simulation = fx.simulate(FIRST, date(2023, 8, 31))
    old_shock, *_, shock = (event for event in simulation.planted if event.alert == fx.SHOCK)
    corrwatch = Corrwatch(
        tmp_path,
        kafka__brokers=kafka.address,
        fx__native_topic=topic(),
        watches__book__market="fx",
        equity__enabled=False,
        alerts__hold_seconds=HOLD,
        alerts__severity__fx_anomaly="off",
    )
    corrwatch("backfill", "fx", file_of(simulation, FIRST, shock.day - DAY))
    assert any(row["time"].startswith(str(old_shock.day)) for row in corrwatch.export("alerts"))

    def heard(status, alert):
        return wait_until(lambda: webhook.alerts(status, alertname=alert), 120, f"{alert} {status}")[0]

    def messages():
        return [body["alerts"] for body in webhook.received if body["receiver"] == "corrwatch-notices"]

    with corrwatch.start("run") as service:
        service.wait_for(lambda: service.value("fx_mahalanobis"), "the backfill's reading")
        server = watching(service.address)
        shown = partial(word, server, service.address, "overview")
        corrwatch("check", "--test-alert", check=False)
        assert heard("firing", "test")["annotations"]["summary"].endswith("Nothing is wrong.")
        # The test came down the same route after the backfill, so the old crises have had their chance.
        assert not server.query(f'ALERTS{{alertname="{fx.SHOCK}"}}[1h]')
        assert shown("Now", "xrp") == "Warming up"
    assert heard("firing", "service_down")["labels"]["severity"] == "critical"
    assert (shown("Service"), shown("Now", "fx")) == ("Down", "Unknown")

    with corrwatch.start("run", "--replay") as service:
        heard("resolved", "service_down")
        for part, rows in enumerate(shock_and_worse(simulation, shock), start=1):
            rows.to_parquet(file := tmp_path / f"part-{part}.parquet", index=False)
            corrwatch("publish", "fx", file)
            wait_until(lambda part=part: len(messages()) >= part, 120, f"message {part}")
            # The notices end, and more than a day goes by, while the episodes last.
            time.sleep(HOLD + BRIDGE + REPEAT)
            assert not server.query(f'ALERTS{{alertname="{fx.SHOCK}"}}')
            assert service.value("alert_active", alert=fx.SHOCK) == 2
            assert len(messages()) == part
        assert (shown("Now", "fx"), shown("Now", "book")) == ("Critical", "Critical")

        raised = [
            row for row in corrwatch.export("alerts") if (row["alert"], row["status"]) == (fx.SHOCK, "raised")
        ]
        assert len({row["episode"] for row in raised}) == 1
        assert [sorted(alert["labels"]["watch"] for alert in one) for one in messages()] == 2 * [
            ["book", "fx"]
        ]
        told = {
            (one["labels"]["watch"], one["labels"]["notice"]): one["annotations"]
            for one in chain(*messages())
        }
        assert told.keys() == {(row["watch"], row["time"]) for row in raised}
        for row in raised:
            sent = told[row["watch"], row["time"]]
            assert sent["summary"] == f"FX volatility shock ({row['watch']}): {row['summary']}"
            day, runbook = urlsplit(sent["page_url"]), urlsplit(sent["runbook_url"])
            assert day.path == f"/day/{row['watch']}/{shock.day}"
            assert shock.drivers[0] in service.get(day.path)
            assert f'id="{runbook.fragment}"' in service.get(runbook.path)
    assert not webhook.alerts("resolved", alertname=fx.SHOCK)
