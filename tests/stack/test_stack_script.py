"""deploy/stack.sh, from start to stop. The real Grafana and the live feeds are not part of this."""

import json
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import httpx
import psutil
import pytest

from connectors.simulator import fx
from tests.support.components import require, require_program
from tests.support.product import Corrwatch
from tests.support.servers import ROOT, Alertmanager, RealBroker, Webhook, free_port, wait_until

PORTS = ["PAGE", "DEMO", "KAFKA", "KAFKA_CONTROLLER", "PROMETHEUS", "ALERTMANAGER", "GRAFANA"]
GRAFANA_STAND_IN = f"""#!{sys.executable}
import json, os, pathlib
from wsgiref.simple_server import demo_app, make_server
pathlib.Path("environment.json").write_text(json.dumps({{k: v for k, v in os.environ.items() if "GF_" in k}}))
port = int(os.environ["GF_SERVER_HTTP_PORT"])
make_server("127.0.0.1", port, lambda _, start: demo_app({{}}, start)).serve_forever()
"""


class Stack:
    def __init__(self, folder):
        self.state = folder / "corrwatch-stack"
        self.ports = {f"{name}_PORT": str(free_port()) for name in PORTS}
        self.corrwatch = Corrwatch(
            folder,
            listen=f"127.0.0.1:{self.ports['PAGE_PORT']}",
            kafka__brokers=f"127.0.0.1:{self.ports['KAFKA_PORT']}",
        )
        inherited = {name: text for name, text in self.corrwatch.environment.items() if "ALERT_" not in name}
        self.environment = inherited | self.ports
        self.environment["PATH"] = f"{folder}:{Path(sys.executable).parent}:{inherited['PATH']}"

    def __call__(self, *arguments, check=True):
        done = subprocess.run(
            [ROOT / "deploy/stack.sh", *arguments],
            env=self.environment,
            cwd=self.corrwatch.folder,
            capture_output=True,
            text=True,
        )
        assert (done.returncode == 0) == check, done.stdout + done.stderr
        return done.stdout + done.stderr

    def prometheus(self, endpoint, **parameters):
        url = f"http://127.0.0.1:{self.ports['PROMETHEUS_PORT']}/api/v1/{endpoint}"
        return httpx.get(url, params=parameters).json()["data"]

    def labels(self, name, query):
        return {series["metric"][name] for series in self.prometheus("query", query=query)["result"]}

    def pids(self):
        return {file.name: file.read_text() for file in self.state.glob("*.pid")}


@pytest.fixture
def stack(tmp_path):
    require(RealBroker.installed(), "no real Kafka")
    require_program("prometheus")
    stack = Stack(tmp_path)
    yield stack
    stack("stop")


@pytest.mark.skipif(bool(shutil.which("grafana")), reason="the stack would start the installed Grafana")
@pytest.mark.slow
def test_alertmanager_notifies_until_there_is_a_grafana_and_edits_are_kept(stack, servers, tmp_path):
    require(Alertmanager.installed(), "Alertmanager is not on PATH")
    webhook = servers(Webhook())
    stack.environment |= {"DEMO": "0", "ALERT_WEBHOOK_URL": webhook.url}
    config = stack.state / "prometheus.yml"
    stack.state.mkdir()
    config.write_text("# What version 0.1.0 left.\n")

    stack("start", "--replay")
    stack.corrwatch("check", "--test-alert", check=False)
    (alert,) = wait_until(lambda: webhook.alerts("firing", alertname="test"), 120)
    assert alert["annotations"]["page_url"] == f"http://127.0.0.1:{stack.ports['PAGE_PORT']}"
    assert httpx.get(alert["annotations"]["runbook_url"]).is_success
    assert "panel_url" not in alert["annotations"]
    assert stack.labels("replay", "corrwatch_info") == {"true"}
    assert (stack.state / "alertmanager.yml").stat().st_mode & 0o077 == 0
    assert "0.1.0" in (stack.state / "prometheus.yml.old").read_text()
    assert "stop corrwatch first" in stack("start", check=False)

    stack("stop", "prometheus", "corrwatch")
    config.write_text(edited := config.read_text().replace("_interval: 15s", "_interval: 1s"))
    (tmp_path / "grafana").write_text(GRAFANA_STAND_IN)
    (tmp_path / "grafana").chmod(0o755)
    stack.environment |= {"PAGE_PORT": (port := str(free_port())), "GF_PATHS_HOME": str(tmp_path)}
    assert "out of date" not in stack("start")
    assert config.read_text() == edited
    wait_until(lambda: f"127.0.0.1:{port}" in stack.labels("instance", "up == 1"))
    assert "alertmanager: stopped" in stack("status")
    assert stack.prometheus("alertmanagers")["activeAlertmanagers"] == []

    given = json.loads((tmp_path / "environment.json").read_text())
    assert given["GF_PATHS_BUNDLED_PLUGINS"] == "/var/lib/grafana/plugins-bundled"
    rules = Path(given["GF_PATHS_PROVISIONING"], "alerting/rules.yaml").read_text()
    assert f":{port}/day/" in rules and f":{stack.ports['GRAFANA_PORT']}/d/" in rules


@pytest.mark.slow
def test_an_added_markets_rows_become_history_unasked_and_stop_leaves_nothing(stack, tmp_path, file_of):
    (tmp_path / "corrwatch.toml").write_text('markets.desk.kind = "fx"\nxrp.enabled = false\n')
    stack("start")
    pids = stack.pids()
    stack("start")
    assert pids == stack.pids()

    days = date(2023, 1, 1), date(2023, 1, 31)
    stack.corrwatch("publish", "desk", file_of(fx.simulate(*days), *days))
    imported = 'corrwatch_fx_pairs{job="corrwatch", origin="history"}[100y]'
    wait_until(lambda: stack.labels("watch", imported) == {"desk"}, 300, interval=2)
    assert stack.labels("watch", 'corrwatch_watch_info{job="corrwatch"}') == {"fx", "equity", "desk"}
    assert stack.labels("job", "up == 1") == {"corrwatch", "corrwatch-demo"}
    assert stack.labels("job", "corrwatch_equity_state") == {"corrwatch-demo"}
    assert "ended" not in stack("status")

    parts = [psutil.Process(int(text.split()[0])) for text in pids.values()]
    started = [process for part in parts for process in (part, *part.children(recursive=True))]
    stack("stop")
    assert "running" not in stack("status")
    _, alive = psutil.wait_procs(started, timeout=10)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
