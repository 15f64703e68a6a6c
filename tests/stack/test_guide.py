"""The README's guide, run as it is written: real closes, a book, a replayed crisis and its notifications."""

import re
import shutil
import subprocess
from html import unescape
from urllib.parse import urlsplit

import pandas as pd
import pytest

from tests.stack.test_stack_script import stack  # noqa: F401 (a fixture)
from tests.support.components import require
from tests.support.receivers import JsonReceiver, MailServer
from tests.support.servers import ROOT, Alertmanager, Webhook, wait_until


def text_of(letter):
    return " ".join(unescape(letter.get_body(["plain", "html"]).get_content()).split())


@pytest.mark.slow
@pytest.mark.timeout(1500)
@pytest.mark.skipif(bool(shutil.which("grafana")), reason="the stack would start the installed Grafana")
def test_each_notice_arrives_once_by_each_route(stack, shared, servers, tmp_path):  # noqa: F811
    require(Alertmanager.installed(), "Alertmanager is not on PATH")
    hook, mail, managed_hook, managed_mail = map(
        servers, (JsonReceiver(), MailServer(), Webhook(), MailServer())
    )
    stack.environment = {
        name: text for name, text in stack.environment.items() if name != "CORRWATCH_DATA_DIR"
    }
    stack.environment |= {
        "PATH": f"{stack.environment['PATH']}:{ROOT / 'deploy'}",
        "DEMO": "0",
        "ALERT_WEBHOOK_URL": managed_hook.url,
        "ALERT_EMAIL": "desk@example.org",
        "GF_SMTP_HOST": urlsplit(managed_mail.url).netloc,
        "GF_SMTP_FROM_ADDRESS": "corrwatch@example.org",
    }
    closes = shutil.copy(
        shared / "data/equity/sp500_adj_close_2011q4_2023.parquet", tmp_path / "closes.parquet"
    )
    symbols = sorted(pd.read_parquet(closes)["symbol"].unique())[::16][:30]
    pd.DataFrame({"symbol": symbols, "weight": 1 / 30}).to_csv(tmp_path / "book.csv", index=False)

    guide = (ROOT / "README.md").read_text().partition("## Watch your own book")[2].partition("\n## ")[0]
    settings, rehearse, finish = re.findall(r"```\w+\n(.*?)```", guide, re.DOTALL)
    (tmp_path / "corrwatch.toml").write_text(re.sub(r"urls = .*", f"urls = {[hook.url, mail.url]}", settings))

    def run(commands):
        done = subprocess.run(
            ["bash", "-ec", commands], env=stack.environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(rehearse)
    wait_until(
        lambda: all("2020-03-31" in run(f"corrwatch export {one}") for one in ("equity", "book")),
        300,
        interval=3,
    )
    run("corrwatch export alerts --from 2020-02-01 -o alerts.csv")
    notices = pd.read_csv(tmp_path / "alerts.csv").query("alert.str.startswith('equity_')")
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
    brief = run(finish)
    assert {route: counts(route) for route in routes} == dict.fromkeys(routes, {1})  # noqa: RUF024
    assert "The book's volatility is" in brief
    print(brief, hook.received[0], sep="\n")
