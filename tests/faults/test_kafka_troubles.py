"""One market's trouble with Kafka is its own, and passes. Several brokers, TLS and access rules."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from msgspec import json

from connectors.kafka.producer import Publisher
from tests.faults.scene import Scene, parts_of
from tests.support.servers import free_port, self_signed

AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}


def watermark(service, market):
    return service.value("watermark_timestamp_seconds", market=market) or 0


def assert_only_xrp_is_held(service, trouble):
    """It is told, and from then on the periods of FX close and those of XRP do not."""
    service.wait_for(lambda: f"xrp is held up: {trouble}" in service.log, trouble, 60)
    told_at = time.time()
    service.wait_for(lambda: watermark(service, "fx") > told_at + 1, "FX to go on", 60)
    assert watermark(service, "xrp") < told_at
    assert service.value("lag_messages", market="xrp") is None


def no_delay(*markets):
    return {f"{market}__feed_delay_seconds": 0 for market in markets}


def test_a_killed_broker_holds_up_only_the_market_that_has_no_other_replica(
    three_brokers, reference, tmp_path
):
    three_brokers.create_topic("quotes", 2, replicas=[3, 1, 2])
    three_brokers.create_topic("payments", 1, replicas=[3])
    scene = Scene(tmp_path, three_brokers, {"fx": "quotes", "xrp": "payments"}, **no_delay("fx", "xrp"))
    quotes, payments = parts_of("fx", 2), parts_of("xrp", 200)
    with scene.run() as service:
        scene.send("fx", quotes[0])
        scene.send("xrp", payments[0])
        scene.read_all(service)

        three_brokers.brokers[3].kill()
        scene.send("fx", quotes[1])
        assert_only_xrp_is_held(service, "payments[0] has no leader.")
        service.wait_until_measured("fx", scene.sent["fx"], time.time() - 60)

        three_brokers.brokers[3].start()
        scene.send("xrp", payments[1])
        scene.read_all(service)
        service.wait_for(lambda: service.value("lag_messages", market="xrp") == 0, "XRP to be read whole")
        assert service.value("rows_total") == scene.sent.total()
        assert service.value("lost_messages_total") == 0
    del scene.sent["xrp"]
    scene.assert_undisturbed(reference)


def test_tls_with_a_client_certificate_and_with_an_authority_that_is_not_the_broker_s(own_kafka, tmp_path):
    broker = own_kafka(tls=True)
    broker.create_topic("quotes")

    def trusting(authority):
        properties = {
            "security_protocol": "SSL",
            "ssl_ca_location": authority,
            "ssl_certificate_location": broker.certificate,
            "ssl_key_location": broker.certificate,
        }
        named = {f"kafka__properties__{name}": value for name, value in properties.items()}
        folder = tmp_path / authority.stem
        return Scene(folder, broker, {"fx": "quotes"}, kafka__brokers=broker.tls_address, **named)

    right, wrong = trusting(broker.certificate), trusting(self_signed(tmp_path / "other.pem", "127.0.0.1"))
    right.send("fx", parts_of("fx", 50)[0])
    with right.run() as service, wrong.run() as stranger:
        right.read_all(service)
        stranger.wait_for(
            lambda: f"TLS with Kafka at {broker.tls_address} fails" in stranger.log, "the cause"
        )
        assert "certificate verify failed" in stranger.log
        assert not stranger.value("rows_total")


@pytest.mark.parametrize(
    "denied", [AclOperation.READ, pytest.param(AclOperation.ALL, marks=pytest.mark.slow)]
)
def test_a_topic_that_may_not_be_read_holds_up_only_its_market(own_kafka, tmp_path, denied):
    broker = own_kafka(properties=AUTHORIZER)
    scene = Scene(tmp_path, broker, {"fx": "quotes", "xrp": "payments"}, **no_delay("fx", "xrp"))
    scene.send("fx", parts_of("fx", 50)[0])
    scene.send("xrp", parts_of("xrp", 200)[0])
    admin, whom = broker.admin(), (ResourceType.TOPIC, "payments", ResourcePatternType.LITERAL, "User:*", "*")
    denial = *whom, denied, AclPermissionType.DENY
    rules = [AclBinding(*whom, AclOperation.ALL, AclPermissionType.ALLOW), AclBinding(*denial)]
    for created in admin.create_acls(rules).values():
        created.result()
    with scene.run() as service:
        assert_only_xrp_is_held(service, "Kafka does not let this client read payments.")
        assert "does not let this client read payments" in scene.corrwatch("check", check=False).stdout
        [deleted] = admin.delete_acls([AclBindingFilter(*denial)]).values()
        deleted.result()
        scene.read_all(service)
        service.wait_for(lambda: service.value("lag_messages", market="xrp") == 0, "XRP to be read whole")


@pytest.mark.parametrize("change", ["topic", pytest.param("cluster", marks=pytest.mark.slow)])
def test_a_new_topic_or_cluster_is_read_though_its_leader_epoch_is_lower(own_kafka, tmp_path, change):
    broker = own_kafka()
    scene, parts = Scene(tmp_path, broker, {"fx": "quotes"}), parts_of("fx", 50)
    scene.send("fx", parts[0])
    with scene.run() as service:
        scene.read_all(service)
        broker.restart()
        scene.send("fx", parts[1])
        scene.read_all(service)
        if change == "topic":
            broker.delete_topic("quotes")
        else:
            broker.wipe()
            broker.start()
        for part in parts[2:6]:
            scene.send("fx", part)
        scene.read_all(service)
        assert "was recreated" in service.log


def test_a_missing_topic_holds_up_only_its_market(scene, kafka):
    scene = scene("fx", "xrp", **no_delay("fx", "xrp"))
    kafka.delete_topic(scene.topics["xrp"])
    with scene.run() as service:
        assert_only_xrp_is_held(service, f"Kafka has no topic {scene.topics['xrp']}.")
        assert service.value("broker_up", market="xrp") == 1
        assert "Start it" not in service.get("/")
        scene.send("xrp", parts_of("xrp", 200)[0])
        scene.read_all(service)
        service.wait_for(lambda: service.value("lag_messages", market="xrp") == 0, "XRP to be read whole")


def test_a_schema_registry_that_is_away_holds_up_only_the_market_that_needs_it(scene, kafka):
    pytest.importorskip("fastavro")
    port = free_port()
    scene = scene(
        "fx", "xrp", kafka__schema_registry__url=f"http://127.0.0.1:{port}", **no_delay("fx", "xrp")
    )
    with Publisher({"bootstrap.servers": kafka.address}, scene.topics["xrp"]) as publisher:
        publisher.send((3).to_bytes(5) + json.encode(parts_of("xrp", 200)[0].to_pylist()[0], enc_hook=str))
    with scene.run() as service:
        service.wait_for(lambda: "The Schema Registry did not give schema 3" in service.log, "the cause")
        scene.send("fx", parts_of("fx", 50)[0])
        scene.read_all(service)
        assert_only_xrp_is_held(service, "The Schema Registry did not give schema 3")
        with HTTPServer(("127.0.0.1", port), Schemas) as registry:
            threading.Thread(target=registry.serve_forever, daemon=True).start()
            service.wait_for(lambda: service.value("lag_messages", market="xrp") == 0, "XRP to be read whole")
            registry.shutdown()
        assert service.value("rows_total", market="xrp", outcome="used") == 1


class Schemas(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.encode({"schema": "{}", "schemaType": "JSON"}))


def test_a_refused_batch_is_counted_and_raises_an_alert(scene, kafka):
    scene = scene("fx", kafka__properties__log_level=3)
    sizes = {"message.max.bytes": str(10**9), "queue.buffering.max.kbytes": str(10**6)}
    with Publisher({"bootstrap.servers": kafka.address, **sizes}, scene.topics["fx"]) as publisher:
        publisher.send(bytes(110 * 2**20))
    scene.send("fx", parts_of("fx", 50)[0])
    with scene.run() as service:
        scene.read_all(service)
        service.wait_for(lambda: service.value("alert_active", alert="messages_lost"), "the alert")
        assert service.value("lost_messages_total") == 1
        assert f"The batch at offset 0 of {scene.topics['fx']}[" in service.log
