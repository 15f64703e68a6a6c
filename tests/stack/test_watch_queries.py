"""The dashboards' queries with several markets and watches, on a real Prometheus that holds written samples.

The service was upgraded from version 0.1.0, which had no label `watch`, and later stopped.
"""

import subprocess
from functools import partial

import pytest

from tests.stack.committed import choices, filled, titled, word
from tests.support.components import require_program
from tests.support.servers import Prometheus

INSTANCE = "host:9464"
START = 1_600_000_000
UPGRADE, REMOVAL, STOP = START + 3600, START + 5400, START + 7200
WATCHES = {
    "fx": ("fx", "fx"),
    "crypto": ("crypto", "fx"),
    "coins": ("crypto", "fx"),
    "equity": ("equity", "equity"),
    "banks": ("equity", "equity"),
    "book": ("equity", "equity"),
}


def served():
    """Each series' name, labels, value and span."""
    before, after = (START, UPGRADE - 300), (UPGRADE, STOP)
    yield "fx_mahalanobis", {}, 7, before
    yield "fx_mean_correlation", {}, 0.5, before
    yield "equity_mean_correlation", {}, 0.25, before
    yield "alert_threshold", {"market": "fx", "alert": "fx_volatility_shock"}, 3, before
    yield "alert_threshold", {"market": "equity", "alert": "equity_stress"}, 6, before
    yield "reading_timestamp_seconds", {"market": "fx"}, START, before
    yield "watch_info", {"market": "fx", "watch": "gone", "kind": "fx"}, 1, (UPGRADE, REMOVAL)
    up = {"coins": "fx_anomaly", "equity": "feed_silent", "banks": "equity_stress"}
    for number, (watch, (market, kind)) in enumerate(WATCHES.items(), start=1):
        owner = {"market": market, "watch": watch}
        yield "watch_info", owner | {"kind": kind}, 1, after
        yield "warmup_ratio", owner | {"goal": "reading"}, 1, after
        yield "warmup_ratio", owner | {"goal": "alert"}, 0.5 if watch == "crypto" else 1, after
        yield "reading_timestamp_seconds", owner, START, after
        yield "alert_active", owner | {"alert": "reading_overdue", "severity": "warning"}, 0, after
        if watch in up:
            yield "alert_active", owner | {"alert": up[watch], "severity": "warning"}, 1, after
        if watch == market:
            yield "broker_up", {"market": market}, int(market != "crypto"), after
        if kind == "fx":
            yield "fx_mahalanobis", {"watch": watch}, number, after
            yield "fx_turbulence", {"watch": watch}, 2, after
            yield "alert_threshold", owner | {"alert": "fx_volatility_shock"}, 10 * number, after
        else:
            yield "equity_state", {"watch": watch}, 4, after
            yield "alert_threshold", owner | {"alert": "equity_stress"}, 4 if watch == "banks" else 5, after


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    require_program("prometheus")
    folder = tmp_path_factory.mktemp("watches")
    lines = []
    for name, labels, value, (first, last) in served():
        pairs = ",".join(
            f'{k}="{v}"' for k, v in (labels | {"job": "corrwatch", "instance": INSTANCE}).items()
        )
        lines += [f"corrwatch_{name}{{{pairs}}} {value} {time}\n" for time in range(first, last, 30)]
    (folder / "samples").write_text("".join(lines) + "# EOF\n")
    server = Prometheus(folder)
    command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", folder / "samples", server.data]
    subprocess.run(command, check=True)
    with server:
        yield server


def drawn(server, dashboard, title, watch):
    """Each line's legend, with its labels and its values half an hour before and after the upgrade."""
    times = {"start": UPGRADE - 1800, "end": UPGRADE + 1800, "step": 3600}
    return [
        (target["legendFormat"], line["metric"], {at > UPGRADE: float(value) for at, value in line["values"]})
        for target in titled(dashboard, title)["targets"]
        for line in server.query(filled(target["expr"], INSTANCE, watch=watch), **times)
    ]


def test_a_default_watchs_line_goes_on_across_the_upgrade_and_no_other_takes_it(server):
    score = partial(drawn, server, "fx", "Daily score against its threshold")
    assert score("fx") == [("Daily score", {}, {False: 7, True: 1})]
    assert score("crypto") == [("Daily score", {}, {True: 2})]
    indicator = partial(drawn, server, "overview", "Indicator")
    assert ("Stress state", {}, {False: 6, True: 5}) in indicator("equity")
    assert indicator("banks") == [("State", {}, {True: 4}), ("Stress state", {}, {True: 4})]
    # The threshold of this alert was once that of another score.
    assert ("Threshold", {}, {True: 10}) in drawn(server, "fx", "Turbulence against its threshold", "fx")
    assert drawn(server, "fx", "Mean correlation", "equity") == []
    ages = drawn(server, "operations", "Age of the latest reading", ".+")
    assert {labels["watch"]: len(values) for _, labels, values in ages} == dict.fromkeys(WATCHES, 1) | {
        "fx": 2
    }


def test_each_row_of_the_overview_has_its_own_verdict_and_its_markets_trouble(server):
    shown = partial(word, server, INSTANCE, "overview", at=STOP)
    assert {watch: (shown("Now", watch), shown("Its data", watch)) for watch in WATCHES} == {
        "fx": ("Normal", "Sound"),
        "crypto": ("Warming up", "No Kafka"),
        "coins": ("Unusual", "No Kafka"),
        "equity": ("In doubt", "In doubt"),
        "banks": ("Unusual", "In doubt"),
        "book": ("In doubt", "In doubt"),
    }
    assert word(server, INSTANCE, "overview", "Now", "fx", at=STOP + 3600) == "Unknown"


def test_the_overview_drops_a_removed_watch_and_keeps_its_rows_in_an_outage(server):
    rows = partial(choices, server, INSTANCE, "overview", "watch")
    assert rows(at=STOP) == set(WATCHES)
    assert rows(at=STOP + 3600) >= set(WATCHES)


def test_stress_is_each_watchs_own_highest_state(server):
    state = partial(word, server, INSTANCE, "equity", "State", at=STOP)
    assert (state("banks"), state("equity")) == ("Stress", "State 4")
