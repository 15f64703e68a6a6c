"""The generated files: current, valid, and free of what the schemas let through but Grafana does not."""

import itertools
import json
import re
import subprocess
import sys

import jsonschema
import pytest

from corrwatch.alerts.catalogue import Entry
from flows.markets import KINDS
from grafana.catalogue import CATALOGUE
from grafana.files import generated
from grafana.rules import Rule
from grafana.site import Site
from tests.stack.committed import GRAFANA_RULES, dashboards, panels, queries_of, rules, titled
from tests.support.servers import ROOT

EVERY = [*dashboards().values(), *dashboards("demo-dashboards").values()]
UID = r"[A-Za-z0-9_-]{1,40}"
each_dashboard = pytest.mark.parametrize("dashboard", EVERY, ids=lambda dashboard: dashboard["uid"])


def selectors(expression):
    return re.findall(r"{.*?}", expression.replace("${watch}", "$watch"))


@pytest.fixture(scope="module")
def validate(shared):
    def check(instance, file, name):
        definitions = json.loads((shared / f"grafana-schemas/{file}.jsonschema.json").read_text())[
            "definitions"
        ]
        if file == "dashboard":  # These two may be of any type, but the schema asks for objects.
            definitions["MatcherConfig"]["properties"]["options"] = {}
            definitions["DynamicConfigValue"]["properties"]["value"] = {}
        jsonschema.Draft7Validator({"$ref": f"#/definitions/{name}", "definitions": definitions}).validate(
            instance
        )

    return check


def test_the_committed_files_are_what_the_code_generates():
    files = generated(Site())
    assert [name for name, text in files.items() if (ROOT / name).read_text() != text] == [], (
        "make dashboards"
    )
    assert set(ROOT.glob("grafana/*/*.json")) == {ROOT / name for name in files if name.endswith(".json")}


@each_dashboard
def test_a_dashboard_passes_grafanas_schemas(dashboard, validate):
    validate(dashboard, "dashboard", "Dashboard")
    for panel in panels(dashboard):
        file = panel["type"].replace("-", "")
        validate(panel["options"], file, "Options")
        if custom := panel["fieldConfig"]["defaults"].get("custom"):
            validate(custom, file, "FieldConfig")
        for target in panel["targets"]:
            validate(target, "prometheus", "Dataquery")


@each_dashboard
def test_panels_tile_the_grid_without_gap_or_overlap(dashboard):
    cells = [
        cell
        for place in (panel["gridPos"] for panel in dashboard["panels"])
        for cell in itertools.product(
            range(place["y"], place["y"] + place["h"]), range(place["x"], place["x"] + place["w"])
        )
    ]
    assert sorted(cells) == list(itertools.product(range(len(cells) // 24), range(24)))


@each_dashboard
def test_panels_explain_themselves_and_follow_the_variables(dashboard):
    assert re.fullmatch(UID, dashboard["uid"])
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(dashboard["panels"])
    for panel in panels(dashboard):
        defaults = panel["fieldConfig"]["defaults"]
        assert panel["description"].endswith(".")
        assert defaults["unit"] and defaults["noValue"]
        for target in panel["targets"]:
            assert target["datasource"]["uid"] == "${datasource}"
            assert all('job="$job", instance="$instance"' in s for s in selectors(target["expr"]))


def test_the_released_addresses_stay():
    names = "overview", "fx", "equity", "xrp", "operations"
    assert {f"corrwatch{demo}-{name}" for name in names for demo in ("", "-demo")} <= {
        one["uid"] for one in EVERY
    }


@each_dashboard
def test_links_lead_to_dashboards_and_leave_the_watch_behind(dashboard):
    links = [link for link in dashboard["links"] if link.get("url", "").startswith("d/")]
    assert len(links) == len(dashboards()) - 1
    for link in links:
        assert re.match(r"d/([\w-]+)\?", link["url"])[1] in {one["uid"] for one in EVERY}
        assert "watch" not in link["url"].partition("?")[2] and not link["includeVars"]


def test_the_overview_repeats_one_row_for_any_watch():
    overview = dashboards()["overview"]
    (row,) = (one for one in overview["panels"] if one["type"] == "row")
    (variable,) = (one for one in overview["templating"]["list"] if one["name"] == row["repeat"])
    assert (variable["multi"], variable["includeAll"], variable["current"]["value"]) == (True, True, "$__all")
    repeated = overview["panels"][overview["panels"].index(row) + 1 :]
    assert all("$watch" in target["expr"] for one in repeated for target in one["targets"])
    (link,) = repeated[0]["fieldConfig"]["defaults"]["links"]
    for kind in KINDS:
        assert (
            link["url"].replace("${__field.labels.kind}", kind).startswith(f"/d/{dashboards()[kind]['uid']}?")
        )


@pytest.mark.parametrize(
    ("kind", "board", "title"), [("xrp", "xrp", "Alerts"), (None, "operations", "Operational alerts")]
)
def test_an_alert_without_a_panel_links_to_its_dashboards_timeline(kind, board, title):
    rule = Rule(Entry("new", "New", "info", "", "", "", kind, operational=not kind), Site()).for_grafana()
    assert (rule["dashboardUid"], rule["panelId"]) == (f"corrwatch-{board}", titled(board, title)["id"])


def test_no_rule_has_a_fault_that_stops_grafana():
    provisioned = rules(GRAFANA_RULES)
    assert [rule["uid"] for rule in provisioned] == [f"corrwatch-{name}" for name in CATALOGUE]
    assert len({rule["title"] for rule in provisioned}) == len(provisioned)
    places = {(board["uid"], panel["id"]) for board in dashboards().values() for panel in board["panels"]}
    for rule in provisioned:
        assert re.fullmatch(UID, rule["uid"])
        assert re.fullmatch(r"[^$]{1,190}", rule["title"])
        assert rule["noDataState"] in {"NoData", "Alerting", "OK", "KeepLast"}
        assert rule["execErrState"] in {"Alerting", "Error", "OK", "KeepLast"}
        link = rule["annotations"]["__dashboardUid__"], int(rule["annotations"]["__panelId__"])
        assert link == (rule["dashboardUid"], rule["panelId"])
        assert link in places
        steps = {step["refId"]: step["model"] for step in rule["data"]}
        assert steps[steps[rule["condition"]]["expression"]]["expression"] in queries_of(rule)


def test_the_rules_steps_pass_grafanas_schemas(validate):
    schemas = {
        None: ("prometheus", "Dataquery"),
        "reduce": ("expr", "TypeReduce"),
        "threshold": ("expr", "TypeThreshold"),
    }
    for rule in rules(GRAFANA_RULES):
        for step in rule["data"]:
            validate(step["model"], *schemas[step["model"].get("type")])


def test_files_for_your_own_servers_name_only_yours(tmp_path):
    options = ["--job=risk", "--instance=host-[12]:9464", "--datasource=mimir"]
    links = ["--page-url=https://watch.example/", "--grafana-url=https://grafana.example"]
    subprocess.run(
        [sys.executable, "-m", "grafana", f"--out={tmp_path}", *options, *links], cwd=ROOT, check=True
    )

    for path in tmp_path.glob("**/rules.y*ml"):
        text = path.read_text()
        assert set(re.findall(r'job="(.*?)", instance=~"(.*?)"', text)) == {("risk", "host-[12]:9464")}
        assert set(re.findall(r"https?://[^/\s]+", text)) == {
            "https://watch.example",
            "https://grafana.example",
        }
    provisioned = rules(tmp_path / GRAFANA_RULES.relative_to(ROOT))
    assert {step["datasourceUid"] for rule in provisioned for step in rule["data"]} == {"mimir", "__expr__"}
