"""The generated files: current, valid, and free of what the schemas let through but Grafana does not."""

import itertools
import json
import re
import subprocess
import sys

import jsonschema
import pytest

from grafana.board import Site
from grafana.catalogue import CATALOGUE
from grafana.files import generated
from tests.stack.committed import GRAFANA_RULES, dashboards, queries_of, rules
from tests.support.servers import ROOT

EVERY = [*dashboards().values(), *dashboards("demo-dashboards").values()]
UID = r"[A-Za-z0-9_-]{1,40}"
each_dashboard = pytest.mark.parametrize("dashboard", EVERY, ids=lambda dashboard: dashboard["uid"])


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
    for panel in dashboard["panels"]:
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
    for panel in dashboard["panels"]:
        defaults = panel["fieldConfig"]["defaults"]
        assert panel["description"].endswith(".")
        assert defaults["unit"] and defaults["noValue"]
        for target in panel["targets"]:
            assert target["datasource"]["uid"] == "${datasource}"
            assert all('job="$job", instance="$instance"' in s for s in re.findall(r"{.*?}", target["expr"]))


def test_no_rule_has_a_fault_that_stops_grafana():
    provisioned = rules(GRAFANA_RULES)
    assert [rule["uid"] for rule in provisioned] == [f"corrwatch-{name}" for name in CATALOGUE]
    assert len({rule["title"] for rule in provisioned}) == len(provisioned)
    panels = {(board["uid"], panel["id"]) for board in dashboards().values() for panel in board["panels"]}
    for rule in provisioned:
        assert re.fullmatch(UID, rule["uid"])
        assert re.fullmatch(r"[^$]{1,190}", rule["title"])
        assert rule["noDataState"] in {"NoData", "Alerting", "OK", "KeepLast"}
        assert rule["execErrState"] in {"Alerting", "Error", "OK", "KeepLast"}
        link = rule["annotations"]["__dashboardUid__"], int(rule["annotations"]["__panelId__"])
        assert link == (rule["dashboardUid"], rule["panelId"])
        assert link in panels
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
