"""Every query of the dashboards and rules, on a real Prometheus that scrapes the demo."""

import re
import subprocess
import time
from functools import partial

import httpx

from flows.markets import KINDS
from tests.stack.committed import GRAFANA_RULES, choices, dashboards, filled, panels, queries_of, rules
from tests.support.product import Corrwatch


def panel_queries():
    for name, dashboard in dashboards().items():
        for panel in panels(dashboard):
            for target in panel["targets"]:
                yield (
                    f"{name}: {panel['title']}: {target['refId']} {target['legendFormat']}",
                    target["expr"],
                    name,
                )


def rule_inputs():
    """The demo raises no operational alert, so those rules show only their gauge at 0."""
    for rule in rules(GRAFANA_RULES):
        # The demo plants no event for this one.
        if rule["uid"] != "corrwatch-equity_turbulence_provisional":
            for name, query in queries_of(rule).items():
                yield f"{rule['uid']}: {name}", query, None


def test_every_panel_and_rule_has_data(tmp_path, prometheus):
    corrwatch = Corrwatch(tmp_path)
    server = prometheus(corrwatch.settings["listen"])
    # Out of step with the scrapes, so that they see every time of day.
    with corrwatch.start("demo", "--day-seconds=1.3") as demo:
        demo.wait_for(demo.samples, "the demo")
        start = time.time()

        def has_data(query, dashboard):
            """For its dashboard's default watch or the demo's book, or else for that of any kind."""
            return any(
                server.query(filled(query, demo.address, 1, 1, watch), start=start, end=time.time(), step=1)
                for watch in ([dashboard, "book"] if dashboard in KINDS else KINDS)
            )

        empty = {name: query for name, *query in [*panel_queries(), *rule_inputs()]}
        # The demo's one book holds stocks.
        empty = {name: query for name, query in empty.items() if not name.startswith("fx: The book")}
        # Some have data only once a planted event has raised its alert.
        while empty and time.time() < start + 180:
            time.sleep(2)
            empty = {name: query for name, query in empty.items() if not has_data(*query)}
        assert list(empty) == []

        marked = {
            (name, mark["name"])
            for name, dashboard in dashboards().items()
            for mark in dashboard["annotations"]["list"]
            if has_data(mark["expr"], name)
        }
        assert marked >= {("fx", "Alerts"), ("equity", "Refits")}

        offered = partial(choices, server, demo.address)
        assert (offered("fx", "job"), offered("fx", "instance")) == ({"corrwatch"}, {demo.address})
        assert offered("overview", "watch") == offered("operations", "watch") == {*KINDS, "book"}
        assert offered("operations", "market") == set(KINDS)
        assert offered("equity", "watch") == {"equity", "book"}

        subprocess.run(["promtool", "check", "metrics"], input=demo.get("/metrics"), text=True, check=True)
        # Prometheus 3 refuses a scrape whose type it does not know.
        content_type = httpx.get(f"http://{demo.address}/metrics").headers["content-type"]
        assert re.match(r"text/plain; version=(0\.0\.4|1\.0\.0)", content_type)
