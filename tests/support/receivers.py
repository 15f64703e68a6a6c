"""A webhook and a mail server on loopback, for the service's own notifications."""

import json
import threading
import time
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.servers import Server, free_port

SECRET = "s3cret-t0ken"


class JsonReceiver(Server):
    """Keeps in `received` what it takes. It answers with `status(body)`, once `answering` is set."""

    def start(self):
        self.received, self.status, self.answering = [], lambda body: 200, threading.Event()
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.answering.wait()
                if (status := receiver.status(body)) == 200:
                    receiver.received.append(body | {"at": time.time()})
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"json://user:{SECRET}@127.0.0.1:{self._server.server_port}/{SECRET}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def first_lines(self):
        return [body["message"].splitlines()[0] for body in self.received]

    @property
    def titles(self):
        return [body["title"] for body in self.received]


class MailServer(Server):
    """Keeps each mail in `received`."""

    def start(self):
        self.received, port = [], free_port()
        self.url = f"mailto://127.0.0.1:{port}?from=corrwatch@example.org&to=desk@example.org"
        self._controller = Controller(self, "127.0.0.1", port, server_hostname="localhost", ready_timeout=30)
        self._controller.start()

    def stop(self):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"
