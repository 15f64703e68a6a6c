"""The one listener: `/metrics`, `/healthz` and the page. It only reads."""

import asyncio
import gc
import ipaddress
import logging
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import make_wsgi_app
from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream
from tornado.netutil import bind_sockets
from tornado.wsgi import WSGIContainer

from connectors.errors import InputError
from corrwatch.metrics import registry_of
from corrwatch.settings.service import endpoint
from corrwatch.view import ServiceView

log = logging.getLogger(__name__)

_THREADS = 8
_PAGE_THREADS = 6
"""The rest are always free for scrapes."""
_CONNECTIONS = 200
_REQUEST_SECONDS = 20
_CONNECTION_SECONDS = 120


@contextmanager
def listening(view: ServiceView) -> Iterator[None]:
    """Tornado buffers requests and replies outside the threads, so a stuck client holds none of them."""
    gc.freeze()  # A full collection would walk every imported module, and hold a scrape up for 40 ms.
    logging.getLogger("tornado").setLevel(logging.ERROR)
    logging.getLogger("tornado.access").disabled = True
    app, address = _whole_replies(_router(view)), view.settings.listen
    host, port = endpoint(address)
    try:
        sockets = bind_sockets(port, None if host == "*" else host, backlog=1024)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot listen on {address} ({error}). Set CORRWATCH_LISTEN to another.") from None
    closed: Future[None] = Future()
    server = threading.Thread(
        target=asyncio.run, args=[_serve(app, sockets, closed)], name="listener", daemon=True
    )
    server.start()
    log.info("The page is at http://%s/ and the metrics at /metrics", address)
    try:
        yield
    finally:
        closed.set_result(None)
        server.join()


async def _serve(app: WSGIApplication, sockets: list[socket.socket], closed: Future[None]) -> None:
    threads = ThreadPoolExecutor(_THREADS, "listener")
    server = _BoundedServer(
        WSGIContainer(app, threads),
        no_keep_alive=True,  # So the oldest connection is the one that has been stuck for longest.
        idle_connection_timeout=_REQUEST_SECONDS,
        body_timeout=_REQUEST_SECONDS,
        max_header_size=16384,
        max_body_size=1024,
    )
    server.add_sockets(sockets)
    await asyncio.wrap_future(closed)
    server.stop()
    await server.close_all_connections()
    threads.shutdown(wait=False, cancel_futures=True)


class _BoundedServer(HTTPServer):
    """An HTTP server that limits its connections' number and age. When full, it drops the oldest."""

    def initialize(self, *arguments: Any, **options: Any) -> None:
        super().initialize(*arguments, **options)
        self._deadlines: dict[IOStream, asyncio.TimerHandle] = {}

    def handle_stream(self, stream: IOStream, address: tuple[Any, ...]) -> None:
        clients = [client for client in self._deadlines if not client.closed()]
        if len(clients) >= _CONNECTIONS:
            clients[0].close()
        self._deadlines[stream] = asyncio.get_running_loop().call_later(_CONNECTION_SECONDS, stream.close)
        super().handle_stream(stream, address)

    def on_close(self, server_conn: Any) -> None:
        super().on_close(server_conn)
        self._deadlines.pop(server_conn.stream).cancel()  # It would keep the stream in memory until then.


def _whole_replies(app: WSGIApplication) -> WSGIApplication:
    """The application with a 500 for each failure, which Tornado would leave unanswered."""

    def answer(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        try:
            return [b"".join(app(environ, start))]
        except Exception:
            log.exception("Cannot answer %r", environ["PATH_INFO"])
            return _plain(start, "500 Internal Server Error", "This request failed; see the log.")

    return answer


def _router(view: ServiceView) -> WSGIApplication:
    metrics: WSGIApplication = make_wsgi_app(registry_of(view))
    hosts = (*view.settings.hosts, urlsplit(view.settings.page_url()).hostname or "")
    page_turns = threading.BoundedSemaphore(_PAGE_THREADS)

    @cache
    def page() -> WSGIApplication:
        from corrwatch.page.app import make_app  # Plotting is loaded only if somebody looks.

        return make_app(view)

    def route(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
            return _plain(start, "405 Method Not Allowed", "corrwatch only answers GET.")
        if path == "/metrics":
            view.delivery.scraped_at = time.time_ns()
            return metrics({**environ, "REQUEST_METHOD": "GET"}, start)
        if path == "/healthz":
            if failed := [name for name, status in view.watches.items() if status.failure]:
                return _plain(
                    start, "503 Service Unavailable", f"Measuring {', '.join(failed)} fails; see the log."
                )
            return _plain(start, "200 OK", "ok")
        if not _is_our_name(environ.get("HTTP_HOST", "localhost"), hosts):
            return _plain(start, "421 Misdirected Request", "Add this host name to the setting `hosts`.")
        if not page_turns.acquire(blocking=False):
            return _plain(start, "503 Service Unavailable", "The page is busy; try again.")
        try:
            return page()(environ, start)
        finally:
            page_turns.release()

    return route


def _is_our_name(header: str, hosts: tuple[str, ...]) -> bool:
    """A web site can point a name of its own at 127.0.0.1, and would then be allowed to read the page."""
    try:
        name = urlsplit(f"//{header}").hostname or ""
        return name in ("localhost", *map(str.lower, hosts)) or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _plain(start: StartResponse, status: str, text: str) -> list[bytes]:
    start(status, [("Content-Type", "text/plain; charset=utf-8")])
    return [f"{text}\n".encode()]
