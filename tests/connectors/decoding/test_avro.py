import io
import json
import sys
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from confluent_kafka import Producer

from connectors.decoding import fx
from connectors.decoding.avro import Registry, RegistryUnavailable
from connectors.decoding.mapping import Mapping
from connectors.errors import InputError
from tests.support.decoding import NOW, decode, listed, outcomes
from tests.support.product import Corrwatch

fastavro = pytest.importorskip("fastavro")

DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 5}
BOOK = {
    "type": "record",
    "name": "Book",
    "fields": [{"name": "b", "type": DECIMAL}, {"name": "a", "type": "double"}],
}
MAPPING = Mapping({"time": "at", "pair": "$key", "bid": "book.b", "ask": "book.a"})


def tick_schema(book):
    at = {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}
    return {"type": "record", "name": "Tick", "fields": [at, {"name": "book", "type": book}]}


REPLIES = {
    "/schemas/ids/1": {"schema": json.dumps(tick_schema(BOOK))},
    "/schemas/ids/2": {"schema": '"string"'},
    "/schemas/ids/3": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/4": {"schema": "message Tick {}", "schemaType": "PROTOBUF"},
    "/schemas/ids/5": {
        "schema": json.dumps(tick_schema("Book")),
        "references": [{"name": "Book", "subject": "book", "version": 1}],
    },
    "/subjects/book/versions/1": {"schema": json.dumps(BOOK), "subject": "book", "version": 1, "id": 6},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.split("?")[0]
        self.server.asked.append(path)
        status, reply = (200, REPLIES[path]) if path in REPLIES else (404, {"error_code": 40403})
        if self.server.failure and path.startswith(self.server.failing):
            status, reply = self.server.failure, {"error_code": self.server.failure}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as registry:
        registry.asked, registry.failure, registry.failing = [], None, "/"
        threading.Thread(target=registry.serve_forever, args=[0.01], daemon=True).start()
        yield registry
        registry.shutdown()


@pytest.fixture
def consume(server):
    registry = Registry({"url": f"http://me:hunter2@127.0.0.1:{server.server_port}", "max.retries": "0"})
    reader, key = fx.reader(MAPPING).with_registry(registry), framed(2, "string", "EURUSD")

    def consume(*values, key=key):
        return fx.decode(reader.read(values, str, keys=[key] * len(values)), now=NOW)

    return consume


def framed(schema_id, schema, record):
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, record)
    return schema_id.to_bytes(5) + body.getvalue()


def tick(minute, schema_id=1):
    at = datetime(2024, 3, 1, 10, minute, tzinfo=UTC)
    return framed(schema_id, tick_schema(BOOK), {"at": at, "book": {"b": Decimal("1.08345"), "a": 1.0836}})


def test_a_foreign_schema_gives_the_native_facts(consume):
    in_json = json.dumps({"at": "2024-03-01T10:10:00Z", "book": {"b": 1.08345, "a": 1.0836}}).encode()
    native = [
        {"time": f"2024-03-01T10:{minute:02}:00Z", "pair": "EUR/USD", "bid": 1.08345, "ask": 1.0836}
        for minute in (0, 5, 10)
    ]
    facts = consume(tick(0), tick(5, schema_id=5), (3).to_bytes(5) + in_json).facts
    assert listed(facts) == listed(decode(fx, *native).facts)
    assert len(facts) == 3


def test_faulty_messages_cost_only_themselves(consume, server):
    decoded = consume(tick(0)[:-3], b"\0\0", tick(0, 4), tick(0, 99), tick(0, 99), tick(5))
    assert outcomes(decoded) == {"used": 1, "rejected bad_avro": 2, "rejected unknown_schema": 3}
    assert server.asked.count("/schemas/ids/99") == 1


@pytest.mark.parametrize(("status", "path"), [(503, "/"), (401, "/"), (404, "/"), (503, "/subjects")])
def test_an_outage_rejects_no_row(consume, server, status, path):
    consume(tick(0))
    server.failure, server.failing = status, path
    assert outcomes(consume(tick(0))) == {"used": 1}
    with pytest.raises(RegistryUnavailable, match=f"schema 5 .HTTP status {status}"):
        consume(tick(0, schema_id=5))
    server.failure = None
    assert outcomes(consume(tick(0, schema_id=5))) == {"used": 1}
    assert server.asked.count("/subjects/book/versions/1") == 1 + (path == "/subjects")


def test_a_registry_that_is_down_is_named_without_its_password(consume, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(RegistryUnavailable, match="ConnectError") as raised:
        consume(tick(0))
    assert "hunter2" not in str(raised.value)


def test_a_missing_extra_is_installed_from_the_clone(monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka.schema_registry", None)
    with pytest.raises(InputError, match=r"pip install .* '\.\[avro\]'"):
        Registry({})


def test_wrong_settings():
    with pytest.raises(InputError, match="settings are wrong: Missing required configuration property url"):
        Registry({})


def test_own_topics_in_avro_and_json_export_what_the_native_topic_does(server, broker, topic, tmp_path):
    def exported(name, settings, messages):
        source, product = topic(), Corrwatch(tmp_path / name, kafka__brokers=broker.address)
        (product.folder / "corrwatch.toml").write_text(settings.replace("TOPIC", source))
        producer = Producer({"bootstrap.servers": broker.address})
        for key, value in messages:
            producer.produce(source, value, key)
        assert producer.flush(30) == 0
        with product.start("run", "fx") as service:
            used = {"market": "fx", "outcome": "used"}
            service.wait_for(lambda: service.value("rows_total", **used) == len(messages), "the rows")
        return product.export("fx", "--facts")

    times = {minute: f"2024-03-01T10:{minute:02}:00Z" for minute in range(0, 60, 5)}
    native = [{"time": time, "pair": "EUR/USD", "bid": 1.08345, "ask": 1.0836} for time in times.values()]
    foreign = [
        tick(minute) if minute % 10 else json.dumps({"at": time, "book": {"b": "1.08345", "a": 1.0836}})
        for minute, time in times.items()
    ]
    mapped = f"""
        kafka.schema_registry.url = "http://127.0.0.1:{server.server_port}"
        [fx]
        native_topic = "TOPIC.unused"
        topics = ["TOPIC"]
        fields = {{ time = "at", pair = "$key", bid = "book.b", ask = "book.a" }}
    """
    expected = exported("native", 'fx.native_topic = "TOPIC"', [(None, json.dumps(row)) for row in native])
    assert len(expected) == len(times)
    assert exported("foreign", mapped, [("eur_usd", value) for value in foreign]) == expected
