"""Each rule fires, says the right words and clears, under `promtool test rules`.

Grafana expands annotations with Prometheus's template engine, so its rules are tested too: as twins that
run Grafana's queries and templates. That leaves out Grafana's own states and its matching of `$values`.
"""

import re
import subprocess

import pytest
import yaml

from grafana.catalogue import CATALOGUE
from tests.stack.committed import GRAFANA_RULES, PROMETHEUS_RULES, dashboards, queries_of, rules, titled
from tests.support.components import require_program
from tests.support.servers import ROOT

TARGET = {"job": "corrwatch", "instance": "host:9464"}
PAGE = "http://127.0.0.1:9464"
PANELS = {
    "fx_anomaly": "Daily score against its threshold",
    "fx_volatility_shock": "Turbulence against its threshold",
    "equity_turbulence": "Turbulence against its threshold",
    "equity_turbulence_provisional": "Turbulence against its threshold",
    "equity_stress": "Market state",
    "equity_transition": "Market state",
    "xrp_rho_drop": "ρ₁¹ over its null, against the threshold",
    "service_down": "Service",
    "feed_silent": "Age of the newest row",
    "consumer_lag": "Lag",
    "rejected_rows": "Rows left out",
    "messages_lost": "Lost messages",
    "reading_overdue": "Age of the latest reading",
    "disk_nearly_full": "Disk",
}
SENTENCE = "EUR/GBP & {{ 1 }} moved 63.9 times as much as usual."


def twin(rule):
    queries = queries_of(rule)
    annotations = {
        name: re.sub(r"\$values\.(\w+)", lambda found: f"(query `{queries[found[1]]}` | first)", template)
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


def notification(name, summary, page="", choice="", /, target=TARGET, **labels):
    entry = CATALOGUE[name]
    board = entry.kind or "operations"
    panel = titled(board, PANELS.get(name, "Alerts" if entry.kind else "Operational alerts"))["id"]
    variables = f"var-job=corrwatch&var-instance={target.get('instance', '').replace(':', '%3A')}{choice}"
    annotations = {
        "summary": summary,
        "description": f"{entry.meaning} {entry.action}",
        "panel_url": f"http://127.0.0.1:3000/d/{dashboards()[board]['uid']}?viewPanel={panel}&{variables}",
        "page_url": PAGE + page,
        "runbook_url": f"{PAGE}/runbook#{name}",
    }
    return [{"exp_labels": target | {"alert": name, **labels}, "exp_annotations": annotations}]


def notice(name, values, time="2017-06-09T00:00:00Z", watch="book"):
    """A notice's series, and its notification."""
    labels = {"market": "london", "watch": watch, "severity": "critical"}
    labels |= {"notice": time, "day": "2017-06-08", "summary": SENTENCE}
    summary = f"{CATALOGUE[name].title} ({watch}): {SENTENCE}"
    sent = notification(name, summary, f"/day/{watch}/2017-06-08", f"&var-watch={watch}", **labels)
    return series("corrwatch_alert_notice", values, alert=name, **labels), sent


def told_once_in_a_long_episode(name):
    served, sent = notice(name, "_ _ 1 1 stale")
    labels = {"market": "london", "watch": "book", "alert": name, "severity": "critical"}
    episode = series("corrwatch_alert_active", "0 0 1x60", **labels)
    return name, [served, episode], {1: [], 2: sent, 9: [], 60: []}


def up_from_minute_two_to_three(entry):
    market, watch, choice = {
        "watch": ("london", "book", "&var-watch=book"),
        "market": ("london", "london", "&var-market=london"),
        "service": ("service", "service", ""),
    }[entry.scope]
    key = {"market": market, "watch": watch}
    inputs = [
        series("corrwatch_alert_active", "0 0 1 1 0", **key, alert=entry.name, severity=entry.severity),
        series("corrwatch_alert_sentence", "_ _ 1 1 stale", **key, alert=entry.name, summary=SENTENCE),
    ]
    title, page = (f"{entry.title} ({watch})", f"/#{watch}") if choice else (entry.title, "")
    sent = notification(entry.name, f"{title}: {SENTENCE}", page, choice, **key, severity=entry.severity)
    return entry.name, inputs, {1: [], 2: sent, 4: []}


def test_the_scrape_configuration_is_valid():
    promtool("check", "config", ROOT / "deploy/prometheus/prometheus.yml")


def test_each_market_alert_fires_on_its_notice_and_not_for_its_episode(expect):
    expect(*(told_once_in_a_long_episode(name) for name, entry in CATALOGUE.items() if not entry.operational))


def test_an_escalation_and_another_watch_are_notifications_of_their_own(expect):
    name = "fx_volatility_shock"
    opening, first = notice(name, "1 1 1 1 stale")
    escalation, second = notice(name, "_ _ 1x10", time="2017-06-09T00:05:00Z")
    beside, third = notice(name, "_ _ _ 1 stale", watch="majors")
    timeline = {1: first, 2: first + second, 3: first + second + third, 10: second}
    expect((name, [opening, escalation, beside], timeline))


def test_each_operational_alert_fires_with_its_sentence_and_links_and_clears(expect):
    computed = [entry for entry in CATALOGUE.values() if entry.operational and entry.name != "service_down"]
    expect(*map(up_from_minute_two_to_three, computed))


def test_a_restart_neither_ends_an_alert_nor_sends_a_notice_again(expect):
    labels = {"market": "fx", "watch": "fx", "severity": "info"}
    inputs = [series("corrwatch_alert_active", "1 stale _ 1", alert="feed_silent", **labels)]
    still = notification("feed_silent", "A feed is silent (fx)", "/#fx", "&var-market=fx", **labels)
    served, sent = notice("fx_anomaly", "1 stale _ 1")
    expect(("feed_silent", inputs, {2: still, 3: still}), ("fx_anomaly", [served], {2: sent, 3: sent}))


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
    labels = {"job": "corrwatch-demo", "watch": "fx", "alert": "fx_anomaly", "severity": "warning"}
    expect(("fx_anomaly", [series("corrwatch_alert_notice", "1 1", **labels)], {1: []}))
