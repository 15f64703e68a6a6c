"""Real servers on loopback, for tests and benchmarks. Each is a context manager that starts and stops it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import yaml
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from connectors.kafka.embedded import embedded_broker

ROOT = Path(__file__).parents[2]
KAFKA_SCRIPT = ROOT / "deploy" / "kafka.sh"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout=60, what=None, interval=0.1):
    """The first true value of `condition()`. A server that does not answer yet counts as false."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if outcome := condition():
                return outcome
        except (ConnectionError, httpx.TransportError) as error:
            outcome = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what or condition}; last saw {outcome!r}")
        time.sleep(interval)


def self_signed(path, address):
    """Writes a new key and its certificate for that IP address into one file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    request += ["-addext", f"subjectAltName=IP:{address}", "-keyout", "-", "-out", "-"]
    path.write_bytes(subprocess.run(request, check=True, capture_output=True).stdout)
    return path


class Server:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def restart(self):
        self.stop()
        self.start()


class Broker:
    """A running Kafka broker at `address`."""

    real = True

    def __init__(self, address):
        self.address = address

    def admin(self):
        return AdminClient({"bootstrap.servers": self.address, "log_level": 0})

    def partitions(self, topic):
        """How many partitions of the topic have a leader."""
        admin = self.admin()
        found = admin.list_topics(topic, timeout=30).topics[topic]
        return sum(partition.leader >= 0 for partition in found.partitions.values())

    def create_topic(self, topic, partitions=4, config=None, replicas=None):
        """`replicas` lists the ids of the brokers that hold each partition, its leader first."""
        admin, placed = self.admin(), {"replica_assignment": [replicas] * partitions} if replicas else {}
        admin.create_topics([NewTopic(topic, partitions, config=config or {}, **placed)])[topic].result()
        wait_until(lambda: self.partitions(topic) == partitions, what=f"topic {topic}")

    def add_partitions(self, topic, total):
        admin = self.admin()
        admin.create_partitions([NewPartitions(topic, total)])[topic].result()
        wait_until(lambda: self.partitions(topic) == total, what=f"{total} partitions of {topic}")

    def delete_topic(self, topic):
        admin = self.admin()
        admin.delete_topics([topic])[topic].result()
        wait_until(lambda: not self.partitions(topic), what=f"the end of {topic}")


class RealBroker(Broker, Server):
    """Apache Kafka from deploy/kafka.sh. Its data and ports survive `stop` and `start`.

    With `sasl=(user, password)` it also listens for SASL/PLAIN at `sasl_address`. With `tls` it also listens
    at `tls_address`, and both sides must show the self-signed `certificate`, whose file holds its key too.
    """

    def __init__(self, folder, *, bind="127.0.0.1", sasl=None, tls=False, properties=None):
        port, self.controller_port = free_port(), free_port()
        super().__init__(f"{bind}:{port}")
        self.folder = Path(folder)
        self.options = ["--bind", bind, "--port", str(port), "--controller-port", str(self.controller_port)]
        self.environment = {}
        self.properties = dict(properties or {})
        if tls:
            self._add_tls(bind)
        if sasl:
            sasl_port = free_port()
            self.sasl_address = f"{bind}:{sasl_port}"
            self.options += ["--sasl-port", str(sasl_port)]
            self.environment = {"KAFKA_SASL_USER": sasl[0], "KAFKA_SASL_PASSWORD": sasl[1]}

    def _add_tls(self, bind):
        self.tls_address, self.certificate = (
            f"{bind}:{free_port()}",
            self_signed(self.folder / "tls.pem", bind),
        )
        controller = f"CONTROLLER://127.0.0.1:{self.controller_port}"
        listeners = f"PLAINTEXT://{self.address},SSL://{self.tls_address},{controller}"
        self.properties |= {
            "listeners": listeners,
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL",
            "ssl.client.auth": "required",
            **{f"ssl.{store}.type": "PEM" for store in ("keystore", "truststore")},
            **{f"ssl.{store}.location": self.certificate for store in ("keystore", "truststore")},
        }

    @staticmethod
    def installed():
        return bool(shutil.which("java")) and subprocess.call([KAFKA_SCRIPT, "fetched"]) == 0

    def start(self):
        settings = [word for key, value in self.properties.items() for word in ("--set", f"{key}={value}")]
        command = [KAFKA_SCRIPT, "start", self.folder, *self.options, *settings]
        subprocess.run(command, env=os.environ | self.environment, check=True)

    def stop(self):
        subprocess.run([KAFKA_SCRIPT, "stop", self.folder], check=True)

    def kill(self):
        """kill -9, if it runs."""
        if (record := self.folder / "kafka.pid").exists():
            with suppress(ProcessLookupError):
                os.kill(int(record.read_text().split()[0]), signal.SIGKILL)
        self.stop()

    def wipe(self):
        """The next `start` is that of a new, empty cluster at the same address."""
        self.kill()
        shutil.rmtree(self.folder / "kafka")


class ThreeBrokers(Broker, Server):
    """A cluster whose `brokers`, by id from 1 to 3, can each be stopped, killed and started again.

    Each is a controller too, so two must run. A killed one loses its partitions to the others within seconds.
    """

    def __init__(self, folder, properties=None):
        self.brokers = {n: RealBroker(Path(folder) / str(n), properties=properties) for n in (1, 2, 3)}
        super().__init__(",".join(broker.address for broker in self.brokers.values()))
        voters = ",".join(f"{n}@127.0.0.1:{broker.controller_port}" for n, broker in self.brokers.items())
        for n, broker in self.brokers.items():
            broker.options += ["--cluster-id", "corrwatch-test-clusteA"]
            broker.properties |= {
                "node.id": n,
                "controller.quorum.voters": voters,
                "offsets.topic.replication.factor": 3,
                "broker.heartbeat.interval.ms": 500,
                "broker.session.timeout.ms": 4000,
            }

    def start(self):
        """None is ready until a second runs."""
        try:
            with ThreadPoolExecutor(3) as threads:
                list(threads.map(RealBroker.start, self.brokers.values()))
            wait_until(lambda: len(self.admin().list_topics(timeout=30).brokers) == 3, what="three brokers")
        except BaseException:
            self.stop()
            raise

    def stop(self):
        """By force, since the last would wait in vain for a controller's consent."""
        for broker in self.brokers.values():
            broker.kill()


class MockBroker(Broker, Server):
    """librdkafka's embedded broker. A topic always has four partitions, each keeping about 5 MiB."""

    real = False

    def __init__(self):
        self._running = ExitStack()

    def start(self):
        self.address = self._running.enter_context(embedded_broker())

    def stop(self):
        self._running.close()

    def create_topic(self, topic, partitions=4, config=None):
        Producer({"bootstrap.servers": self.address, "log_level": 0}).list_topics(topic, timeout=30)


class Program(Server):
    """A program from the Prometheus family, configured by a dict and logging to a file in `folder`."""

    names = ()

    def __init__(self, folder, config, flags=()):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = self.folder / "data"
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self._config = self.folder / "config.yml"
        self._config.write_text(yaml.safe_dump(config))
        self._flags = list(flags)

    @classmethod
    def installed(cls):
        return next(filter(None, map(shutil.which, cls.names)), None)

    def start(self):
        log = self.folder / "log"
        common = [f"--config.file={self._config}", f"--web.listen-address={self.address}"]
        with log.open("a") as output:
            self._process = subprocess.Popen(
                [self.installed(), *common, *self._flags], stdout=output, stderr=output
            )

        def ready():
            assert self._process.poll() is None, log.read_text()
            return httpx.get(f"{self.url}/-/ready").is_success

        wait_until(ready, what=self.names[0])

    def stop(self):
        self._process.terminate()
        self._process.wait(60)


class Prometheus(Program):
    """Scrapes each `host:port` in `targets` every second as job "corrwatch". `config` overrides any key."""

    names = ("prometheus",)

    def __init__(self, folder, targets=(), *, rule_files=(), alertmanager=None, config=None, flags=()):
        defaults = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": [{"job_name": "corrwatch", "static_configs": [{"targets": list(targets)}]}],
            "rule_files": [str(path) for path in rule_files],
        }
        if alertmanager:
            defaults["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]}
        super().__init__(folder, defaults | (config or {}), flags)
        self._flags += [f"--storage.tsdb.path={self.data}", "--storage.tsdb.retention.time=100y"]

    def query(self, expression, **parameters):
        """The series of an instant query, or of a range query if given `start`, `end` and `step`."""
        endpoint = "query_range" if "step" in parameters else "query"
        form = {"query": expression, **parameters}
        reply = httpx.post(f"{self.url}/api/v1/{endpoint}", data=form, timeout=60).json()
        assert reply["status"] == "success", f"{expression}: {reply}"
        return reply["data"]["result"]

    def value(self, expression):
        """The value of the expression's only series, or None while it has none."""
        series = self.query(expression)
        assert len(series) <= 1, series
        return float(series[0]["value"][1]) if series else None


class Alertmanager(Program):
    names = ("prometheus-alertmanager", "alertmanager")

    def __init__(self, folder, config):
        super().__init__(folder, config)
        self._flags += [f"--storage.path={self.data}", "--cluster.listen-address="]


class Webhook(Server):
    """Keeps in `received` each JSON body that is posted to `url`, and in `times` when it came."""

    def start(self):
        received, times = self.received, self.times = [], []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                times.append(time.time_ns())
                received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def alerts(self, status, **labels):
        """The alerts so far that are "firing" or "resolved" and carry these labels."""
        return [
            alert
            for body in self.received
            for alert in body["alerts"]
            if alert["status"] == status and labels.items() <= alert["labels"].items()
        ]
