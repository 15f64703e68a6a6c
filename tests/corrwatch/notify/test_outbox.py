"""No notification is lost, whatever the receivers do."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from corrwatch.clock import MINUTE
from flows.service.delivery import delivery_checks
from tests.support.receivers import SECRET
from tests.support.servers import wait_until


def failing(desk, minutes=0):
    (check,) = delivery_checks(desk.view, time.time_ns() + minutes * MINUTE)
    return check


def test_an_alert_and_its_notification_are_stored_together(desk, hook):
    one = desk(notify={"urls": hook.url})
    with pytest.raises(ZeroDivisionError), one.archive.transaction():
        one.notice()
        assert one.archive.outbox.counts() == {"notify.urls #1": 1}
        raise ZeroDivisionError
    assert not one.archive.alerts.up() and not one.archive.outbox.counts()


def test_a_failing_receiver_raises_an_alert_and_gets_everything_later(desk, hook, caplog):
    one = desk(notify={"urls": hook.url})
    hook.status = lambda body: 503
    for text in "abc":
        one.notice(summary=text)
        one.send()
    assert failing(one).firing is None
    one.restart(notify={"urls": hook.url})
    check = failing(one, minutes=1)
    assert check.firing and "notify.urls #1 (JSON)" in check.summary and "status 503" in check.summary
    assert SECRET not in caplog.text and "127.0.0.1" not in caplog.text + check.summary

    hook.status = lambda body: 200
    one.send()
    one.send()
    assert hook.first_lines == list("abc") and failing(one).firing is False


def test_what_waits_goes_to_the_mended_address(desk, hook, other_hook):
    hook.status = lambda body: 404
    one = desk(notify={"urls": hook.url})
    one.notice(summary="a")
    one.send()
    one.restart()  # As when the secrets' file was forgotten.
    one.restart(notify={"urls": other_hook.url})
    one.send()
    assert other_hook.first_lines == ["a"]


def test_a_new_receiver_is_told_what_is_up(desk, hook):
    one = desk()
    one.notice(summary="over")
    one.clear_all()
    one.notice(summary="up")
    for _ in range(2):
        one.restart(notify={"urls": hook.url})
        one.send()
    assert hook.first_lines == ["up"]


def test_a_message_that_is_refused_for_good_holds_up_no_other(desk, hook):
    one = desk(notify={"urls": hook.url})
    hook.status = lambda body: 400 if "refused" in body["message"] else 200
    for text in ("refused", "refused too", "taken"):
        one.notice(summary=text)
        one.send()
    assert hook.first_lines == ["taken"] and failing(one, minutes=1).firing


def test_a_message_between_refused_ones_gets_through(desk, hook):
    one = desk(notify={"urls": hook.url})
    hook.status = lambda body: 400 if "refused" in body["message"] else 200
    for text in ("refused", "refused too", "taken", "refused again", "refused last"):
        one.notice(summary=text)
    for _ in range(6):
        one.send()
    assert hook.first_lines == ["taken"]


def test_a_receiver_that_hangs_holds_up_no_other(desk, hook, other_hook):
    hook.answering.clear()
    one, stop = desk(notify={"urls": [f"{hook.url}?rto=600"] * 8 + [other_hook.url]}), threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(one.part.run, stop)
        try:
            for count in (1, 2):
                one.notice()
                wait_until(lambda: len(other_hook.received) == count, 20, interval=0.01)  # noqa: B023
            wait_until(lambda: failing(one, minutes=2).summary.count("does not finish") == 8, 20)
        finally:
            hook.answering.set()
            stop.set()
        running.result()
