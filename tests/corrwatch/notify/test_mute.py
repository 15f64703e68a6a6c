"""`corrwatch mute`, and what it keeps from the receivers."""

import time
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from connectors.errors import InputError
from corrwatch.cli import app
from corrwatch.clock import HOUR, SECOND
from corrwatch.metrics import registry_of


@pytest.fixture
def mute(tmp_path):
    environment = {"CORRWATCH_DATA_DIR": str(tmp_path / "data"), "CORRWATCH_WATCHES__BOOK__MARKET": "fx"}
    return lambda *words: (
        CliRunner().invoke(app, ["mute", *words], env=environment, catch_exceptions=False).stdout
    )


def test_a_mute_lets_escalations_and_operational_alerts_through(desk, hook, mute):
    one = desk(notify={"urls": hook.url})
    one.notice(summary="before")
    mute("FX", "--for", "2h")
    one.notice(summary="muted")
    one.notice(summary="worse", escalates=True)
    one.notice("book", "another watch")
    one.trouble("feed_silent", "fx")
    assert "no longer muted" in mute("fx", "--for", "0")
    one.notice(summary="after")
    one.send()
    assert hook.first_lines == ["before", "worse", "another watch", "feed_silent in fx.", "after"]


def test_a_named_operational_alert_is_told_only_if_it_outlasts_the_mute(desk, hook, mute):
    one = desk(notify={"urls": hook.url})
    mute("fx/feed_silent", "--for", "1h30m")
    one.trouble("feed_silent", "fx")
    one.clear_all()
    one.trouble("feed_silent", "fx")
    one.notice(summary="not named")
    assert one.send() < [60] and hook.first_lines == ["not named"]
    with patch("time.time_ns", return_value=time.time_ns() + 2 * HOUR):
        one.send()
    assert hook.first_lines == ["not named", "feed_silent in fx."]


def test_mutes_are_listed_and_served_until_they_end(desk, mute):
    mute("book", "--for", "1d")
    view = desk().view
    mute("book", "--for", "2h", "--why", "ECB <day>\n")
    assert [(one.target, one.why, one.until - one.since) for one in view.mutes()] == [
        ("book", "ECB <day>\\n", 2 * HOUR)
    ]
    assert mute().startswith("book is muted until")
    gauge = "corrwatch_muted_until_timestamp_seconds", {"watch": "book", "alert": ""}
    assert registry_of(view).get_sample_value(*gauge) == view.mutes()[0].until / SECOND
    with patch("time.time_ns", return_value=time.time_ns() + 2 * HOUR):
        assert not view.mutes() and registry_of(view).get_sample_value(*gauge) is None


def test_a_mute_needs_no_service_and_doubts_an_empty_folder(mute):
    assert "There is no archive" in mute("service/disk_nearly_full", "--for", "1h")
    assert mute().startswith("service/disk_nearly_full is muted until")


def test_a_damaged_file_mutes_nothing(desk, hook, mute, tmp_path):
    one = desk(notify={"urls": hook.url})
    (tmp_path / "data" / "mutes.json").write_text('[{"watch": "fx"')
    one.notice()
    one.send()
    assert len(hook.received) == 1 and mute() == "Nothing is muted.\n"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("bok --for 1h", "Did you mean book"),
        ("fx/equity_stress --for 1h", "fx has no alert equity_stress"),
        ("book/feed_silent --for 1h", "mute fx/feed_silent"),
        ("service --for 1h", "disk_nearly_full"),
        ("fx", "for how long"),
        ("fx --for 2", "write it like"),
        ("fx --for=-1h", "up to 30 days"),
        ("fx --for 31d", "up to 30 days"),
    ],
)
def test_a_faulty_mute_is_refused(mute, words, complaint):
    with pytest.raises(InputError, match=complaint):
        mute(*words.split())
    assert mute() == "Nothing is muted.\n"
