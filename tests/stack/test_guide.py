"""docs/guide.md, followed as it is written on real closes: its commands print what it says they do."""

import re
import shutil
import subprocess
import sys
from html import unescape
from urllib.parse import urlsplit

import pandas as pd
import pytest

from tests.stack.test_stack_script import Stack, stack  # noqa: F401 (a fixture)
from tests.support.components import require
from tests.support.receivers import JsonReceiver, MailServer
from tests.support.servers import ROOT, Alertmanager, Webhook, free_port, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1500)]

GUIDE = (ROOT / "docs/guide.md").read_text()


def flat(text):
    return " ".join(text.split())


def text_of(letter):
    return flat(unescape(letter.get_body(["plain", "html"]).get_content()))


class Reader:
    """Saves the guide's files, types its commands, and compares their output with the guide's."""

    def __init__(self, folder, environment, shared):
        self.folder, self.shared = folder, shared
        self.environment = environment | {"PATH": f"{environment['PATH']}:{ROOT / 'deploy'}"}
        del self.environment["CORRWATCH_DATA_DIR"]

    def run(self, commands):
        done = subprocess.run(
            ["bash", "-ec", commands], env=self.environment, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def download(self, command):
        """In place of Yahoo, the same stocks from the reference data."""
        symbols, start = re.search(r"download\('(.*?)', start='(.*?)'", command).groups()
        closes = pd.read_parquet(self.shared / "data/equity/sp500_adj_close_2011q4_2023.parquet")
        wanted = closes["symbol"].isin(symbols.split()) & (pd.to_datetime(closes["date"]) >= start)
        closes[wanted].to_csv(self.folder / "closes.csv", index=False)

    def follow(self, heading, edit=str):
        section = edit(re.search(rf"^#+ {heading}\n(.*?)(?=^##|\Z)", GUIDE, re.DOTALL | re.MULTILINE)[1])
        for prose, language, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", section, re.DOTALL):
            if "yfinance" in block:
                self.download(block)
            elif language == "text":
                for line in block.splitlines():
                    assert flat(line) in flat(self.output), self.output
            elif language != "sh":
                with (self.folder / re.findall(r"`(\w+\.(?:csv|toml|py))`", prose)[0]).open("a") as file:
                    print(block, file=file)
            elif "make install" not in block:
                self.output = self.run(block)


def test_from_a_file_to_a_tuned_book_and_a_mended_close(shared, tmp_path):
    reader = Reader(tmp_path, Stack(tmp_path).environment, shared)
    reader.follow("Get your first readings")
    reader.follow("Watch your book")

    def with_the_second_terminal(section):
        start = f"trap 'kill $(jobs -p); wait' EXIT\n{sys.executable} webhook.py > webhook.log 2>&1 &\n"
        # The guide's fixed wait is too short on a busy machine.
        wait = "timeout 120 sh -c 'until grep -q \"The page is at\" service.log; do sleep 1; done'"
        section = section.replace("corrwatch run", start + "corrwatch run").replace("sleep 10", wait)
        return section.replace("8080", str(free_port()))

    reader.follow("Get notified", with_the_second_terminal)
    assert "Warning: Test notification" in (tmp_path / "webhook.log").read_text()
    reader.follow("Tune an alert")
    reader.follow("Mend bad data")
    assert "No alert is up" in reader.run("corrwatch brief book --date 2023-06-14")


@pytest.mark.skipif(bool(shutil.which("grafana")), reason="the stack would start the installed Grafana")
def test_in_the_rehearsal_each_notice_arrives_once_by_each_route(stack, shared, servers, tmp_path):  # noqa: F811
    require(Alertmanager.installed(), "Alertmanager is not on PATH")
    hook, mail, managed_hook, managed_mail = map(
        servers, (JsonReceiver(), MailServer(), Webhook(), MailServer())
    )
    stack.environment |= {
        "STACK_DIR": str(stack.state),
        "ALERT_WEBHOOK_URL": managed_hook.url,
        "ALERT_EMAIL": "desk@example.org",
        "GF_SMTP_HOST": urlsplit(managed_mail.url).netloc,
        "GF_SMTP_FROM_ADDRESS": "corrwatch@example.org",
        "CORRWATCH_NOTIFY__URLS": f"{hook.url} {mail.url}",
    }
    reader = Reader(tmp_path, stack.environment, shared)
    reader.follow("Get your first readings")
    reader.follow("Watch your book")
    reader.follow("Rehearse a crisis")

    reader.folder /= "rehearsal"
    run = reader.run
    wait_until(
        lambda: all("2020-03-31" in run(f"corrwatch export {one}") for one in ("equity", "book")),
        300,
        interval=3,
    )
    run("corrwatch export alerts --from 2020-02-01 -o alerts.csv")
    notices = pd.read_csv(reader.folder / "alerts.csv").query("alert.str.startswith('equity_')")
    assert set(notices["status"]) == {"raised"}
    assert {"equity", "book"} == set(notices.query("severity == 'critical'")["watch"])

    routes = {
        "webhook": lambda: [body["message"] for body in hook.received],
        "mail": lambda: [*map(text_of, mail.received)],
        "Alertmanager's webhook": lambda: [
            " ".join(alert["annotations"]["summary"] for alert in body["alerts"])
            for body in managed_hook.received
        ],
        "Alertmanager's mail": lambda: [*map(text_of, managed_mail.received)],
    }

    def counts(route):
        return {sum(sentence in message for message in routes[route]()) for sentence in notices["summary"]}

    for route in routes:
        wait_until(lambda: 0 not in counts(route), 240, route, interval=1)  # noqa: B023
    run("stack.sh stop")
    assert {route: counts(route) for route in routes} == dict.fromkeys(routes, {1})  # noqa: RUF024
    assert all(title.startswith("[Replay]") for title in hook.titles)
