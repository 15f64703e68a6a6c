"""What the stand-ins for the vendors share: a clock, loopback servers, and faults on request."""

import json
import threading
import time
import zlib
from collections import deque
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.servers import Server

TICK = 0.05


def at(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


def noise(*seed):
    """A number in [-1, 1) that depends on nothing else."""
    return zlib.crc32(repr(seed).encode()) / 2**31 - 1


class Vendor(Server):
    """A market whose prices are a function of the time, so that any answer can be checked.

    Each word in `faults` spoils one request for history, and each in `stream_faults` one live connection.
    """

    def __init__(self, now=None):
        self.now = now
        self.faults = deque()
        self.stream_faults = deque()
        self.requests = []
        self.streams = 0
        self.closed = threading.Event()

    @property
    def kind(self):
        return self.market

    def clock(self):
        return self.now or time.time()

    def start(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"vendor": self}))
        self._sockets = serve(self._converse, "127.0.0.1", 0, compression=None, close_timeout=TICK)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.socket_url = f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}"
        threading.Thread(target=self._http.serve_forever, args=[TICK], daemon=True).start()
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()

    def stop(self):
        self.closed.set()
        self._http.shutdown()
        self._http.server_close()
        self._sockets.shutdown()

    def next_fault(self, stream=False):
        faults = self.stream_faults if stream else self.faults
        return faults.popleft() if faults else None

    def ticks(self):
        while not self.closed.wait(TICK):
            yield

    def stall(self):
        """Keep the connection open and say nothing, so that only a timeout can end it."""
        self.closed.wait()

    def _converse(self, socket):
        with suppress(ConnectionClosed):
            self.converse(socket)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        address = urlsplit(self.path)
        self.route, self.query = address.path, dict(parse_qsl(address.query))
        with suppress(ConnectionError):
            self.vendor.answer(self)

    def page(self, full, empty):
        """Answer a request for history, unless a fault is due."""
        self.vendor.requests.append(self.path)
        match self.vendor.next_fault():
            case "drop":
                self.reply(200, full, cut=True)
            case "stall":
                self.vendor.stall()
            case "limit":
                self.reply(429, {"message": "too many requests."}, {"Retry-After": "0"})
            case "empty":
                self.reply(200, empty)
            case "garbage":
                self.reply(200, b"<html>Down for maintenance</html>")
            case (status, headers):
                self.reply(status, b"", headers)
            case None:
                self.reply(200, full)

    def reply(self, status, body, headers=None, cut=False):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)
        self.close_connection = cut

    def log_message(self, *_):
        pass
