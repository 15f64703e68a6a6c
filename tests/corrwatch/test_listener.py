"""Clients that are stuck, or come under another name."""

import gc
import socket
import threading
import time
from contextlib import ExitStack

import httpx
import pytest
from tornado.iostream import IOStream

from connectors.errors import InputError
from corrwatch.archive import Archive
from corrwatch.listener import listening
from tests.support.servers import free_port, wait_until
from tests.support.simulated import view_of


@pytest.fixture
def view(tmp_path):
    with Archive(tmp_path, writable=True) as archive:
        view = view_of(archive, "fx", listen=f"127.0.0.1:{free_port()}", hosts="Risk.example")
        with listening(view):
            yield view


def get(view, path, **headers):
    return httpx.get(f"http://{view.settings.listen}{path}", headers=headers, timeout=15, trust_env=False)


def connect(view, stack, request):
    host, port = view.settings.listen.split(":")
    client = stack.enter_context(socket.create_connection((host, int(port)), 15))
    client.sendall(request)
    return client


@pytest.mark.parametrize(
    "request_",
    [b"", b"GET /metrics HTTP/1.1\r\nHost: loc", b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"],
    ids=["silent", "half a request", "never reading"],
)
def test_more_stuck_clients_than_it_has_room_for_block_no_scrape(view, request_):
    with ExitStack() as stack:
        for _ in range(300):
            connect(view, stack, request_)
        assert "corrwatch_info" in get(view, "/metrics").text


def test_clients_that_ask_for_much_and_read_nothing_hold_no_thread(view, monkeypatch):
    def large_page(environ, start):
        start("200 OK", [("Content-Length", "500000")])
        return [bytes(500_000)]

    monkeypatch.setattr("corrwatch.page.app.make_app", lambda _: large_page)
    with ExitStack() as stack:
        for _ in range(10):
            connect(view, stack, b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
        for _ in range(20):
            assert get(view, "/metrics").status_code == 200


def test_slow_pages_leave_room_for_scrapes(view, monkeypatch):
    entered, release = [], threading.Event()

    def slow_page(environ, start):
        entered.append(environ)
        release.wait(60)
        start("200 OK", [])
        return []

    monkeypatch.setattr("corrwatch.page.app.make_app", lambda _: slow_page)
    with ExitStack() as stack:
        stack.callback(release.set)
        for _ in range(20):
            connect(view, stack, b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_until(lambda: len(entered) == 6, what="the pages' threads to fill")
        assert get(view, "/metrics").status_code == 200
        assert get(view, "/").status_code == 503


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:9464", "127.0.0.1", "[::1]:80", "risk.EXAMPLE")),
        *((host, 421) for host in ("other.example", "localhost.other.example", "[")),
    ],
)
def test_the_page_answers_only_under_its_own_names(view, host, status):
    assert get(view, "/", Host=host).status_code == status
    assert get(view, "/metrics", Host=host).status_code == 200


def test_it_only_reads_and_tells_when_measuring_fails(view):
    assert httpx.post(f"http://{view.settings.listen}/metrics", trust_env=False).status_code == 405
    view.watches["fx"].failure = ZeroDivisionError()
    assert get(view, "/healthz").status_code == 503


def test_a_page_that_fails_is_answered(view, monkeypatch):
    monkeypatch.setattr("corrwatch.page.app.make_app", lambda _: lambda *_: 1 / 0)
    assert get(view, "/").status_code == 500


def test_head_has_the_headers_alone(view):
    reply = httpx.head(f"http://{view.settings.listen}/metrics", trust_env=False)
    assert (reply.status_code, reply.content) == (200, b"")


def test_a_client_that_reads_nothing_is_dropped_in_the_end(view, monkeypatch):
    def large_page(environ, start):
        start("200 OK", [])
        return [bytes(50_000_000)]

    monkeypatch.setattr("corrwatch.page.app.make_app", lambda _: large_page)
    monkeypatch.setattr("corrwatch.listener._CONNECTION_SECONDS", 0.3)
    with ExitStack() as stack:
        client = connect(view, stack, b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        time.sleep(1.5)
        assert len(client.makefile("rb").read()) < 50_000_000


def test_a_closed_connection_is_not_kept_in_memory(view):
    def streams():
        gc.collect()
        return sum(type(one) is IOStream for one in gc.get_objects())

    before = streams()
    for _ in range(10):
        get(view, "/healthz")
    wait_until(lambda: streams() <= before + 1, 10)


def test_a_taken_port_is_one_clear_line(view):
    with pytest.raises(InputError, match="Cannot listen on"), listening(view):
        pass
