import time

import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from corrwatch.archive import Archive
from corrwatch.clock import DAY, MINUTE
from corrwatch.metrics import registry_of
from corrwatch.records import Alert, Driver, Reading, Record
from tests.support.simulated import view_of


def test_scheduled_news_is_named_as_text_and_lowers_the_severity(tmp_path):
    event = 'Rate "decision"\n} 1'
    alert = Alert("fx_volatility_shock", 10**18, 11.0, 8.0, "It moved.", (Driver("USD/CHF", 12.0),), event)
    with Archive(tmp_path, writable=True) as archive:
        view = view_of(archive, "fx")
        archive.alerts.raise_operational("fx", "fx", alert, "warning")
        families = text_string_to_metric_families(generate_latest(registry_of(view)).decode())
        up = {
            family.name: [sample.labels for sample in family.samples if sample.value] for family in families
        }
    key = {"market": "fx", "watch": "fx", "alert": "fx_volatility_shock"}
    assert up["corrwatch_alert_active"] == [key | {"severity": "warning"}]
    assert up["corrwatch_alert_news"] == [key | {"event": event}]
    assert up["corrwatch_alert_driver"] == [key | {"rank": "1", "driver": "USD/CHF"}]


@pytest.mark.parametrize(("minutes", "served"), [(10, {"nowcast": 3.0}), (20, {})])
def test_a_value_between_closes_expires_though_the_watermark_stands_still(minutes, served, tmp_path):
    until = time.time_ns() - minutes * MINUTE
    with Archive(tmp_path, writable=True) as archive:
        archive.watch("fx").records.put(Record(until // DAY, until, False, Reading(live={"nowcast": 3.0})))
        view = view_of(archive, "fx")
        view.markets["fx"].watermark = until
        assert view.current(view.settings.watch("fx")).live == served
