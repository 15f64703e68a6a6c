"""What is said, and to whom."""

import re
import time
from html import unescape
from unittest.mock import patch

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from connectors.errors import InputError
from corrwatch.clock import HOUR, SECOND
from corrwatch.notify.brief import queue_brief_if_due
from corrwatch.records import Reading
from corrwatch.settings.loading import load_settings
from flows.markets import KINDS
from tests.support.receivers import SECRET

ODD_TEXT = '<b>A&B</b> [x](http://x.example) *y* `z` "q" \\n {0} ρ'


def test_a_notice_is_one_message_and_its_end_is_none(desk, hook, mail):
    one = desk(notify={"urls": [hook.url, mail.url], "page_url": "https://risk.example.org/cw/"})
    one.notice("book")
    one.send()
    one.clear_all()
    one.send()
    title = f"Critical: {one.view.settings.catalogue['fx_volatility_shock'].title} (book)"
    text = "EUR moved.\nhttps://risk.example.org/cw/day/book/2024-03-05\n\nAs of 2024-03-05 01:30 UTC."
    assert [(body["title"], body["message"], body["type"]) for body in hook.received] == [
        (title, text, "failure")
    ]
    (letter,) = mail.received
    assert (letter["Subject"], letter.get_content().splitlines()) == (title, text.splitlines())


def test_history_is_not_sent(desk, hook):
    one = desk(notify={"urls": hook.url})
    one.notice(severity=None)
    assert one.archive.alerts.between() and not one.archive.outbox.counts()


def test_an_operational_alert_is_told_and_so_is_its_clearing(desk, hook):
    one = desk(notify={"urls": hook.url}, listen="0.0.0.0:9000")
    one.trouble("feed_silent", "fx")
    one.clear_all()
    one.send()
    assert hook.titles == ["Warning: A feed is silent (fx)", "Cleared: A feed is silent (fx)"]
    assert all("feed_silent in fx.\nhttp://127.0.0.1:9000/#fx" in body["message"] for body in hook.received)


def test_simultaneous_notices_of_one_market_share_a_message(desk, hook):
    one = desk(notify={"urls": hook.url})
    one.view.watches["book"].waiting_periods = lambda: 1
    one.notice("fx", "First.", day=20_000, severity="warning")
    one.notice("equity", day=20_000)
    (pause,) = one.send()
    assert len(hook.received) == 1 and pause < 0.1
    one.notice("book", "Second.", day=20_000)
    one.send()
    _, shared = hook.received
    assert shared["title"].startswith("Critical") and shared["title"].endswith("(book, fx)")
    assert shared["message"].index("Second.") < shared["message"].index("First.")


def test_a_slow_watch_holds_a_notice_only_briefly(desk, hook):
    one = desk(notify={"urls": hook.url})
    one.view.watches["book"].waiting_periods = lambda: 1
    one.notice("fx")
    with patch("time.time_ns", return_value=time.time_ns() + 2 * SECOND):
        one.send()
    assert len(hook.received) == 1


def test_a_late_message_says_so(desk, hook):
    one = desk(notify={"urls": hook.url})
    one.notice(escalates=True)
    with patch("time.time_ns", return_value=time.time_ns() + HOUR):
        one.send()
    assert "escalated" in hook.titles[0] and "is late" in hook.received[0]["message"]


def test_a_notice_that_was_retracted_while_it_waited_says_so(desk, hook):
    one = desk(notify={"urls": hook.url})
    one.notice(day=19_000)
    one.store("fx", 19_000, Reading())
    one.send()
    assert "has since retracted this" in hook.received[0]["message"]


def test_routes_choose_by_severity_and_watch(desk, hook, other_hook):
    routes = {"phone": {"urls": hook.url, "severity": "critical"}}
    one = desk(notify={"urls": other_hook.url, "watches": ["Book"], "routes": routes})
    one.notice("fx", "fx critical")
    one.notice("book", "book info", severity="info")
    for market in ("fx", "equity"):
        one.trouble("feed_silent", market)
    one.trouble("reading_overdue", "fx")
    one.trouble("disk_nearly_full", "service")
    one.trouble("test", "service")
    one.send()
    phone, book = hook.first_lines, other_hook.first_lines
    assert phone == ["fx critical", "test in service."]
    assert book == ["book info", "feed_silent in fx.", "disk_nearly_full in service.", "test in service."]
    assert not one.archive.outbox.counts()


def test_a_sentence_stays_text(desk, hook, mail):
    formats = [hook.url, f"{hook.url}?format=markdown", mail.url, f"{mail.url}&format=html"]
    one = desk(notify={"urls": formats})
    one.notice(summary=f"{ODD_TEXT}\r\nBcc: other@example.org")
    one.send()
    sentence = f"{ODD_TEXT} Bcc: other@example.org"
    (plain, markdown), (letter, rich) = [body["message"] for body in hook.received], mail.received
    assert plain.splitlines()[0] == letter.get_content().splitlines()[0] == sentence
    assert letter["Bcc"] is None
    for html in (MarkdownIt().render(markdown), rich.get_body(["html"]).get_content()):
        assert not any(tag in html for tag in ("<b>", "<em>", "<code>"))
        assert re.findall(r'<a href="(.*?)"', html) == ["http://127.0.0.1:9464/day/fx/2024-03-05"]
        assert sentence in unescape(html).replace("\xa0", " ")


def test_the_brief_goes_once_a_day_at_its_local_time_to_those_who_ask(desk, hook, mail):
    routes = {"boss": {"urls": mail.url, "brief": True, "watches": ["book"]}}
    one = desk(
        notify={"urls": hook.url, "brief_at": "07:30", "brief_timezone": "Asia/Tokyo", "routes": routes}
    )
    for clock, letters in [
        ("05 07:29", 0),
        ("05 07:30", 1),
        ("05 23:59", 1),
        ("06 07:00", 1),
        ("06 11:00", 2),
    ]:
        queue_brief_if_due(one.view, pd.Timestamp(f"2024-03-{clock}", tz="Asia/Tokyo").value)
        one.send()
        assert len(mail.received) == letters
    assert mail.received[0]["Subject"] == "corrwatch brief, Tuesday 2024-03-05"
    html = mail.received[0].get_body(["html"]).get_content()
    assert "<strong>book</strong>" in html and "<strong>fx</strong>" not in html
    assert not hook.received


@pytest.mark.parametrize(
    ("notify", "complaint"),
    [
        ({"urls": [f"nosuch://{SECRET}"]}, "notify.urls #1 is not an address"),
        (
            {"routes": {"a": {"urls": f"http://127.0.0.1/{SECRET}"}}},
            "notify.routes.a.urls #1 is not an address",
        ),
        ({"urls": {SECRET: 1}}, "notify.urls"),
        ({"watches": ["bok"]}, "Did you mean book"),
        ({"page_url": f"https://a:{SECRET}@risk.example.org"}, "notify.page_url: write it like"),
        ({"page_url": "risk.example.org"}, "notify.page_url: write it like"),
    ],
)
def test_a_faulty_setting_is_named_but_not_shown(desk, caplog, notify, complaint):
    with pytest.raises(InputError, match=complaint) as refusal:
        desk(notify=notify)
    assert SECRET not in str(refusal.value) + caplog.text


def test_routes_can_come_from_the_environment(monkeypatch, tmp_path):
    (file := tmp_path / "corrwatch.toml").write_text('[notify.routes.phone]\nseverity = "critical"')
    monkeypatch.setenv("CORRWATCH_NOTIFY__URLS", "mailto://h?to=a@x.org,b@x.org,ntfy://desk")
    monkeypatch.setenv("CORRWATCH_NOTIFY__ROUTES__PHONE__URLS", f"ntfy://{SECRET}")
    settings = load_settings(KINDS, file)
    assert [(url.get_secret_value(), route.severity) for _, url, route in settings.notify.receivers()] == [
        ("mailto://h?to=a@x.org,b@x.org", "info"),
        ("ntfy://desk", "info"),
        (f"ntfy://{SECRET}", "critical"),
    ]
    assert SECRET not in repr(settings)
