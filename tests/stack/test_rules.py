"""Each rule fires, says the right words and clears, under `promtool test rules`.

Grafana expands annotations with Prometheus's template engine, so its rules are tested too: as twins that
run Grafana's queries and templates. That leaves out Grafana's own states and its matching of `$values`.
"""

import re
import subprocess

import pytest
import yaml

from grafana.catalogue import CATALOGUE
from tests.stack.committed import GRAFANA_RULES, PROMETHEUS_RULES, dashboards, queries_of, rules
from tests.support.components import require_program
from tests.support.servers import ROOT

TARGET = {"job": "corrwatch", "instance": "host:9464"}
PAGE = "http://127.0.0.1:9464"
PANELS = {
    "fx_anomaly": "FX: daily score against its threshold",
    "fx_volatility_shock": "Shock ratio against its threshold",
    "equity_stress": "Equities: market state",
    "equity_transition": "Equities: market state",
    "xrp_rho_drop": "ρ₁¹ over its null, against the threshold",
    "service_down": "Service",
    "feed_silent": "Age of the newest row",
    "consumer_lag": "Lag",
    "rejected_rows": "Rows left out",
    "messages_lost": "Lost messages",
    "reading_overdue": "Age of the latest reading",
    "disk_nearly_full": "Disk",
    "test": "Operational alerts",
}


def twin(rule):
    queries = queries_of(rule)
    annotations = {
        name: re.sub(r"\$values\.(\w+)", lambda found: f"query `{queries[found[1]]}` | first", template)
        for name, template in rule["annotations"].items()
        if not name.startswith("__")
    }
    kept = {key: rule[key] for key in ("for", "labels") if key in rule}
    name = rule["uid"].removeprefix("corrwatch-")
    return {"alert": name, "expr": f"({queries['gauge']}) > 0", "annotations": annotations, **kept}


@pytest.fixture(params=["prometheus", "grafana"])
def expect(request, tmp_path):
    """`expect(alert, series, {minute: alerts})` runs the rules on one sample a minute."""
    file = PROMETHEUS_RULES
    if request.param == "grafana":
        file = tmp_path / "twins.yml"
        twins = [twin(rule) for rule in rules(GRAFANA_RULES)]
        file.write_text(yaml.safe_dump({"groups": [{"name": "twins", "rules": twins}]}))

    def run(*cases):
        tests = [
            {
                "interval": "1m",
                "input_series": inputs,
                "alert_rule_test": [
                    {"alertname": name, "eval_time": f"{minute}m", "exp_alerts": alerts}
                    for minute, alerts in timeline.items()
                ],
            }
            for name, inputs, timeline in cases
        ]
        (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(file)], "tests": tests}))
        promtool("test", "rules", tmp_path / "test.yml")

    return run


def promtool(*arguments):
    done = subprocess.run([require_program("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def series(metric, values, **labels):
    pairs = ", ".join(f'{name}="{text}"' for name, text in (TARGET | labels).items())
    return {"series": f"{metric}{{{pairs}}}", "values": values}


def notification(name, summary, page="", target=TARGET, **labels):
    entry = CATALOGUE[name]
    board = dashboards()[entry.market or "operations"]
    (panel,) = (panel["id"] for panel in board["panels"] if panel["title"] == PANELS[name])
    variables = f"var-job=corrwatch&var-instance={target.get('instance', '').replace(':', '%3A')}"
    annotations = {
        "summary": summary,
        "description": f"{entry.meaning} {entry.action}",
        "panel_url": f"http://127.0.0.1:3000/d/{board['uid']}?viewPanel={panel}&{variables}",
        "page_url": PAGE + page,
        "runbook_url": f"{PAGE}/runbook#{name}",
    }
    return [{"exp_labels": target | {"alert": name, **labels}, "exp_annotations": annotations}]


def firing_from_minute_two_to_three(entry):
    market = entry.market or ("fx" if entry.per_market else "service")
    key = {"market": market, "alert": entry.name}
    inputs = [
        series("corrwatch_alert_active", "0 0 1 1 0", **key, severity=entry.severity),
        series("corrwatch_alert_raised_value", "_ _ 63.912 63.912 stale", **key),
        series("corrwatch_alert_raised_threshold", "_ _ 12.5 12.5 stale", **key),
        # Midnight at the end of 8 June 2017.
        series("corrwatch_alert_event_timestamp_seconds", "_ _ 1496966400 1496966400 stale", **key),
    ]
    summary, page = entry.title + " (fx)" * entry.per_market, ""
    if entry.name != "test":
        summary += ": 63.91 against a threshold of 12.5"
    if entry.market:
        for rank, driver in enumerate(["EUR/GBP", "{{ 1 }}"], start=1):
            inputs.append(series("corrwatch_alert_driver", "_ _ 1 1 stale", **key, rank=rank, driver=driver))
        summary, page = summary + ", driven by EUR/GBP; {{ 1 }}", f"/day/{market}/2017-06-08"
    if entry.name == "fx_anomaly":
        inputs.append(series("corrwatch_alert_news", "_ _ 1 1 stale", **key, event="Bank Rate (GBP)"))
        summary += ", after scheduled news: Bank Rate (GBP)"
    fired = notification(entry.name, summary, page, market=market, severity=entry.severity)
    return entry.name, inputs, {1: [], 2: fired, 4: []}


def test_the_scrape_configuration_is_valid():
    promtool("check", "config", ROOT / "deploy/prometheus/prometheus.yml")


def test_each_alert_fires_with_its_values_drivers_and_links_and_clears(expect):
    computed = [entry for entry in CATALOGUE.values() if entry.name != "service_down"]
    expect(*map(firing_from_minute_two_to_three, computed))


def test_a_restart_does_not_end_an_alert(expect):
    labels = {"market": "fx", "severity": "info"}
    inputs = [series("corrwatch_alert_active", "1 stale _ 1", alert="fx_anomaly", **labels)]
    still = notification("fx_anomaly", "FX correlations are unusual", "/day/fx/latest", **labels)
    expect(("fx_anomaly", inputs, {2: still, 3: still}))


def test_the_service_is_down_after_two_minutes_or_when_it_is_not_scraped_at_all(expect):
    down = notification("service_down", "corrwatch is down", severity="critical")
    unknown = notification(
        "service_down", "corrwatch is down", target={"job": "corrwatch"}, severity="critical"
    )
    expect(
        ("service_down", [series("up", "1 0 0 0 1")], {2: [], 3: down, 4: []}),
        ("service_down", [series("up", "1 1 1 1", job="other")], {3: unknown}),
    )


def test_the_demo_notifies_nobody(expect):
    labels = {"job": "corrwatch-demo", "market": "fx", "alert": "fx_anomaly", "severity": "warning"}
    expect(("fx_anomaly", [series("corrwatch_alert_active", "1 1", **labels)], {1: []}))
