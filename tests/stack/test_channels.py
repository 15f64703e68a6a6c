"""What Grafana and Alertmanager are given. `env` stands in for Grafana, which is not run here."""

import itertools
import json
import os
import re
import subprocess
from pathlib import Path
from string import Template

import pytest
import yaml

from tests.stack.committed import ALERTMANAGER
from tests.support.components import require_program
from tests.support.servers import ROOT

CHANNELS = {
    "ALERT_WEBHOOK_URL": ("webhook", "url"),
    "ALERT_SLACK_URL": ("slack", "url"),
    "ALERT_EMAIL": ("email", "addresses"),
}
CHOICES = [chosen for size in range(4) for chosen in itertools.combinations(CHANNELS, size)]


def start(folder, **variables):
    # Compose passes an unset variable as an empty one.
    environment = (
        dict.fromkeys(CHANNELS, "") | variables | {"GF_PATHS_DATA": folder, "PATH": os.environ["PATH"]}
    )
    output = subprocess.check_output(["sh", ROOT / "grafana/start.sh", "env"], env=environment, text=True)
    return dict(line.split("=", 1) for line in output.splitlines())


@pytest.mark.parametrize("chosen", CHOICES, ids="+".join)
def test_a_variable_alone_switches_its_channel_on(tmp_path, chosen):
    start(tmp_path, **dict.fromkeys(CHANNELS, "an earlier start"))
    environment = start(tmp_path, **dict.fromkeys(chosen, 'se"cr$et'))

    text = Path(environment["GF_PATHS_PROVISIONING"], "alerting/channels.yaml").read_text()
    file = yaml.safe_load(text)
    assert "cr$et" not in text
    assert file["deleteContactPoints"] == [
        {"orgId": 1, "uid": f"{point}-{kind}"}
        for name, (kind, _) in CHANNELS.items()
        if name not in chosen
        for point in ("corrwatch", "corrwatch-notices")
    ]
    assert ("GF_SMTP_ENABLED" in environment) == ("ALERT_EMAIL" in chosen)
    if not chosen:
        assert file.keys() == {"apiVersion", "deleteContactPoints", "resetPolicies"}
        return
    (policy,) = file["policies"]
    assert "resetPolicies" not in file
    points = {point["name"]: point["receivers"] for point in file["contactPoints"]}
    assert len({receiver["uid"] for receivers in points.values() for receiver in receivers}) == 2 * len(
        chosen
    )
    for route, silent_end in (policy, False), (policy["routes"][0], True):
        assert [
            (one["type"], one["settings"], one.get("disableResolveMessage", False))
            for one in points[route["receiver"]]
        ] == [(CHANNELS[name][0], {CHANNELS[name][1]: f"${name}"}, silent_end) for name in chosen]


def test_grafana_routes_as_alertmanager_does():
    """Alertmanager's routes are run for real, and Grafana has the same program inside it."""
    (policy,) = yaml.safe_load((ROOT / "grafana/policies.yaml").read_text())["policies"]
    for route in policy["routes"]:
        route["matchers"] = ['{}{}"{}"'.format(*matcher) for matcher in route.pop("object_matchers")]
    assert policy == yaml.safe_load(ALERTMANAGER.read_text())["route"]


@pytest.mark.parametrize("chosen", CHOICES, ids="+".join)
def test_the_same_variables_switch_alertmanagers_channels_on(chosen):
    secret = 'it\'s $& \\ #1: "x"'
    values = {"ALERT_EMAIL": "a@example.com;b@example.com", "GF_SMTP_PASSWORD": secret}
    values |= {"GF_SMTP_HOST": "mail.example.com:587", "GF_SMTP_FROM_ADDRESS": "c@example.com"}
    values |= dict.fromkeys(["ALERT_WEBHOOK_URL", "ALERT_SLACK_URL"], "https://example.com/a'b?c&d")
    environment = values | dict.fromkeys(CHANNELS.keys() - set(chosen), "") | {"PATH": os.environ["PATH"]}
    text = subprocess.check_output([ROOT / "deploy/alertmanager.sh"], env=environment, text=True)

    subprocess.run([require_program("amtool"), "check-config"], input=text, text=True, check=True)
    for receiver, resolves in zip(yaml.safe_load(text)["receivers"], (True, False), strict=True):
        del receiver["name"]
        assert {name: one["send_resolved"] for name, (one,) in receiver.items()} == {
            f"{CHANNELS[name][0]}_configs": resolves for name in chosen
        }
        for mail in receiver.get("email_configs", []):
            assert (mail["auth_password"], mail["require_tls"]) == (secret, True)
            assert mail["to"] == "a@example.com,b@example.com"


def test_links_follow_the_addresses(tmp_path):
    # The page takes the port that Grafana had.
    addresses = {"PAGE_URL": "http://127.0.0.1:3000/", "GRAFANA_URL": "https://example.com/a&b"}
    environment = start(tmp_path, **addresses, DEMO_URL="http://127.0.0.1:7000")
    folder = Path(environment["GF_PATHS_PROVISIONING"])
    (group,) = yaml.safe_load((folder / "alerting/rules.yaml").read_text())["groups"]
    for rule in group["rules"]:
        assert re.match(r"http://127.0.0.1:3000(/[^/]|$)", rule["annotations"]["page_url"])
        assert rule["annotations"]["panel_url"].startswith("https://example.com/a&b/d/")
    for boards, page in ("dashboards", "http://127.0.0.1:3000"), ("demo-dashboards", "http://127.0.0.1:7000"):
        overview = json.loads(Path(environment["BOARDS_FOLDER"], boards, "overview.json").read_text())
        assert page in [link.get("url") for link in overview["links"]]


def test_there_is_no_admin_without_a_password(tmp_path):
    no_admin = "GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"
    assert start(tmp_path, GF_SECURITY_ADMIN_PASSWORD="")[no_admin] == "true"
    assert no_admin not in start(tmp_path, GF_SECURITY_ADMIN_PASSWORD="chosen")


@pytest.mark.parametrize(
    ("demo", "folders"), [("1", ["dashboards", "demo-dashboards"]), ("0", ["dashboards"])]
)
def test_the_demos_dashboards_are_the_home_until_it_is_switched_off(tmp_path, demo, folders):
    environment = start(tmp_path, DEMO=demo)
    files = sorted(Path(environment["GF_PATHS_PROVISIONING"]).glob("dashboards/*"))
    providers = [yaml.safe_load(Template(file.read_text()).substitute(environment)) for file in files]
    paths = [Path(file["providers"][0]["options"]["path"]) for file in providers]
    for path, folder in zip(paths, folders, strict=True):
        assert {file.name: file.read_text() for file in path.iterdir()} == {
            file.name: file.read_text() for file in (ROOT / "grafana" / folder).iterdir()
        }
    home = Path(environment["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home.is_file()
    assert home.parent == paths[-1]
