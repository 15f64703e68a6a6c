"""The running service, with a webhook and a mail server."""

import re
import socket
from datetime import date, timedelta
from urllib.request import Request, urlopen

import pyarrow as pa
import pytest

from connectors.simulator import fx
from tests.faults.scene import Scene, kill
from tests.support.product import Corrwatch
from tests.support.receivers import SECRET
from tests.support.servers import MockBroker
from tests.support.simulated import load, settings_for


@pytest.fixture
def without_broker(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        brokers = f"127.0.0.1:{deaf.getsockname()[1]}"
        yield lambda **settings: Corrwatch(tmp_path, kafka__brokers=brokers, **settings)


def test_the_test_alert_says_when_it_arrives_nowhere(without_broker):
    corrwatch = without_broker(notify__page_url="https://risk.example.org")
    with corrwatch.start("run", "fx") as service:
        service.wait_for(lambda: "The page is at" in service.log, "the start")
        done = corrwatch("check", "--test-alert", check=False)
        assert (
            done.returncode == 1 and "Nothing has read /metrics" in done.stdout and "nowhere" in done.stdout
        )
        assert service.value("alert_active", alert="test") == 1
        assert "Something read /metrics" in corrwatch("check", "--test-alert").stdout
        with urlopen(Request(f"http://{service.address}/", headers={"Host": "risk.example.org"})) as page:
            assert page.status == 200


def test_a_dead_receiver_is_named_and_loses_nothing_in_a_kill(without_broker, hook, mail):
    corrwatch = without_broker(notify__urls=f"{hook.url},{mail.url}", notify__failing_seconds=1)
    hook.status = lambda body: 500
    with corrwatch.start("run", "fx") as service:
        service.wait_for(lambda: "The page is at" in service.log, "the start")
        done = corrwatch("check", "--test-alert", check=False)
        assert done.returncode == 1
        assert "#1 (JSON) did not take it: it answers with status 500" in done.stdout
        assert "#2 (E-Mail) took it." in done.stdout
        service.wait_for(
            lambda: any("not being delivered" in m["Subject"] for m in mail.received), "the alert"
        )
        assert service.value("receiver_failing") == 1
        shown = done.stdout + done.stderr + service.get("/metrics") + service.get("/") + service.log
        kill(service)
    stored = b"".join(file.read_bytes() for file in corrwatch.data_dir.iterdir() if file.is_file())
    assert SECRET not in shown and SECRET.encode() not in stored and b"example.org" not in stored

    hook.status = lambda body: 200
    with corrwatch.start("run", "fx") as service:
        service.wait_for(lambda: "Cleared: Messages are not being delivered" in hook.titles, "the clearing")
    assert hook.titles.count("Warning: Test notification") == 1


def test_a_replayed_shock_in_two_watches_is_one_message_with_working_links(tmp_path, servers, hook, mail):
    first = date(2021, 1, 4)
    simulation = fx.simulate(first, date(2021, 6, 30), pairs=fx.PAIRS[:5])
    day = [event.day for event in simulation.planted if event.alert == fx.SHOCK][-1]
    history = [simulation.rows(first + timedelta(offset)) for offset in range((day - first).days)]
    scene = Scene(
        tmp_path,
        servers(MockBroker()),
        {"fx": "quotes"},
        watches__book__market="fx",
        notify__urls=f"{hook.url} {mail.url}",
        alerts__severity__fx_anomaly="off",
    )
    load("fx", pa.concat_tables(history), settings_for(scene.data_dir, watches={"book": {"market": "fx"}}))
    scene.send("fx", simulation.rows(day))
    with scene.run("--replay") as service:
        service.wait_for(lambda: hook.received and mail.received, "the notification")
        body = hook.received[0]
        assert re.fullmatch(r"\[Replay\] Critical: .* \((fx, book|book, fx)\)", body["title"])
        assert mail.received[0]["Subject"] == body["title"]
        raised = [row for row in scene.corrwatch.export("alerts") if row["status"] == "raised"]
        assert raised[0]["summary"] in body["message"]
        links = re.findall(r"http://\S+", body["message"])
        assert sorted(links) == [f"http://{service.address}/day/{watch}/{day}" for watch in ("book", "fx")]
        for link in links:
            with urlopen(link) as page:
                assert page.status == 200
