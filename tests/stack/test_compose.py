"""The Compose file, as far as it can be checked without an engine."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import typer
import yaml

from corrwatch.cli import app
from corrwatch.settings.loading import load_settings
from flows.markets import KINDS
from tests.support.components import require_program
from tests.support.product import Corrwatch
from tests.support.servers import ROOT, free_port


def configuration(*options, **environment):
    command = [
        require_program("docker-compose"),
        "--env-file",
        os.devnull,
        *options,
        "config",
        "--format=json",
    ]
    output = subprocess.check_output(command, cwd=ROOT, env={"PATH": os.environ["PATH"], **environment})
    return json.loads(output)["services"]


@pytest.fixture(scope="module")
def services():
    return configuration("--profile", "live")


def volumes(service):
    return {mount["source"] for mount in service.get("volumes", []) if mount["type"] == "volume"}


def test_only_the_live_profile_runs_feeds(services):
    added = services.keys() - configuration().keys()
    assert {" ".join(services[name]["command"]) for name in added} == {
        f"feed {source} --idle-if-off" for source in ("xrpl", "dukascopy", "yahoo")
    }


def test_the_feed_of_a_market_that_is_switched_off_waits_until_it_is_stopped(services, tmp_path):
    corrwatch = Corrwatch(tmp_path, xrp__enabled=False, kafka__brokers=f"127.0.0.1:{free_port()}")
    with corrwatch.start(*services["feed-xrp"]["command"]) as feed:
        feed.wait_for(lambda: "xrp is switched off" in feed.log, "its only line", 60)
        with pytest.raises(subprocess.TimeoutExpired):
            feed.process.wait(1)


def test_every_service_restarts_and_listens_on_loopback_only(services):
    for service in services.values():
        assert service["restart"] == "unless-stopped"
        for port in service.get("ports", []):
            assert port["host_ip"] == "127.0.0.1"
            assert "healthcheck" in service


def test_mounted_files_exist_and_are_read_only(services):
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    binds = [mount for mount in mounts if mount["type"] == "bind"]
    assert binds
    assert all(Path(mount["source"]).is_dir() and mount["read_only"] for mount in binds)


def test_images_are_pinned_to_the_versions_used_elsewhere(services):
    images = {name: service["image"] for name, service in services.items() if "image" in service}
    assert all(re.search(r":v?\d+\.\d+\.\d+$", image) for image in images.values())
    assert f"--from={images['prometheus']} " in (ROOT / "deploy/Dockerfile").read_text()
    assert f"<version>{images['kafka'].split(':')[1]}<" in (ROOT / "deploy/kafka/pom.xml").read_text()


def test_the_demo_shares_no_archive_broker_or_job_with_real_data(services):
    demo = services["demo"]
    assert not volumes(demo)
    assert not demo.get("environment")
    scrapes = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    jobs = {scrape["job_name"]: scrape["static_configs"][0]["targets"] for scrape in scrapes}
    assert jobs == {"corrwatch": ["corrwatch:9464"], "corrwatch-demo": ["demo:9464"]}


def test_one_variable_switches_the_demo_off():
    services = configuration(DEMO="0")
    assert (services["demo"]["scale"], services["grafana"]["environment"]["DEMO"]) == (0, "0")


def test_history_joins_the_services_archive_to_the_prometheus_volume(services):
    assert volumes(services["history"]) == volumes(services["corrwatch"]) | volumes(services["prometheus"])
    assert "--instance=corrwatch:9464" in services["history"]["command"]
    assert "--web.enable-admin-api" in services["prometheus"]["command"]
    assert "ports" not in services["prometheus"]


@pytest.mark.parametrize(
    "variable", ["ALERT_WEBHOOK_URL", "ALERT_SLACK_URL", "ALERT_EMAIL", "PAGE_URL", "GRAFANA_URL"]
)
def test_a_variable_for_notifications_reaches_grafana(variable):
    assert configuration(**{variable: "somewhere"})["grafana"]["environment"][variable] == "somewhere"


def test_corrwatch_accepts_each_services_command_and_settings(services, monkeypatch):
    commands = typer.main.get_command(app).commands
    for service in (service for service in services.values() if "build" in service):
        name, *arguments = service.get("command") or ["run"]
        commands[name].make_context(name, arguments)
    for name, value in services["corrwatch"]["environment"].items():
        monkeypatch.setenv(name, value)
    settings = load_settings(KINDS, ROOT / "deploy/config/corrwatch.toml")
    assert (settings.kafka.brokers, settings.market("fx").settings.feed_delay_seconds) == ("kafka:19092", 300)
