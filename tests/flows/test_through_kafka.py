"""The service on a broker: the real one if it is installed, and else the embedded one."""

import signal
import time

import msgspec
import numpy as np
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from connectors.kafka.producer import Publisher
from corrwatch.archive import Archive
from flows.markets import KINDS
from tests.support.product import Corrwatch
from tests.support.simulated import QUICK_ENVIRONMENT, days_of, results, rows_of


def installation(folder, broker, topics, **settings):
    named = {f"{market}__native_topic": topic for market, topic in topics.items()}
    return Corrwatch(folder, kafka__brokers=broker.address, **named, **QUICK_ENVIRONMENT, **settings)


def send(broker, topic, table, key=None, rows_per_message=50):
    with Publisher({"bootstrap.servers": broker.address}, topic) as publisher:
        publisher.send_table(table, key, rows_per_message)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_shuffled_and_duplicated_messages_give_the_file_s_readings(
    workers, broker, topic, reference, tmp_path
):
    topics, sent = {market: topic() for market in KINDS}, {}
    corrwatch = installation(tmp_path, broker, topics)
    with corrwatch.start("run", "--workers", workers) as service:
        for market in KINDS:
            rows, random = rows_of(market), np.random.default_rng(2)
            order = random.permutation(np.r_[np.arange(len(rows)), random.choice(len(rows), len(rows) // 10)])
            send(broker, topics[market], rows.take(order))
            sent[market] = len(order)
        for market in KINDS:
            service.wait_until_measured(market, sent[market], time.time())
            assert service.value("rows_total", market=market) == sent[market]
        assert service.value("alert_active") == 0
    for market in KINDS:
        assert results(corrwatch.data_dir, market) == results(reference(market), market)


@pytest.mark.slow
def test_a_partition_a_month_behind_in_a_replay(broker, topic, reference, tmp_path):
    name, days = topic(), days_of("fx")
    pairs = days[1]["pair"].unique().to_pylist()
    producer = Producer({"bootstrap.servers": broker.address, "compression.type": "zstd"})
    corrwatch = installation(tmp_path, broker, {"fx": name})
    with corrwatch.start("run", "fx", "--replay") as service:
        service.wait_for(lambda: service.value("broker_up"), "the broker")
        for step in range(len(days) + 26):
            for index, pair in enumerate(pairs):
                day = step - 26 if index == 3 else step
                if 0 <= day < len(days):
                    rows = [row for row in days[day].to_pylist() if row["pair"] == pair]
                    producer.produce(name, msgspec.json.encode(rows), partition=index % 4)
            producer.flush()
        end = (days[-1]["time"][-1].as_py().timestamp() // 86400 + 1) * 86400
        service.wait_until_measured("fx", len(rows_of("fx")), end)
    assert results(corrwatch.data_dir, "fx")[0] == results(reference("fx"), "fx")[0]


def test_a_replay_raises_alerts_and_a_restart_does_not_raise_them_again(broker, topic, reference, tmp_path):
    name, group, rows = topic(), f"group-{time.time_ns()}", rows_of("fx")
    send(broker, name, rows, "pair")
    end = (rows["time"][-1].as_py().timestamp() // 86400 + 1) * 86400
    corrwatch = installation(tmp_path, broker, {"fx": name}, kafka__group=group)
    with corrwatch.start("run", "fx", "--replay") as service:
        service.wait_until_measured("fx", len(rows), end)
        assert service.value("alert_active", alert="fx_volatility_shock", severity="critical") == 1
        assert service.value("alert_driver", alert="fx_volatility_shock", rank="1") is not None
        raised = corrwatch.export("alerts")
        assert service.stop(signal.SIGINT) == 0
    assert f"fx: {len(rows):,} rows read, {len(rows):,} used" in service.log
    assert [row["status"] for row in raised] == ["raised"] * len(results(reference("fx"), "fx")[1])

    with corrwatch.start("run", "fx", "--replay") as service:
        service.wait_for(lambda: service.value("lag_messages") == 0, "the broker")
        assert service.value("alert_active", alert="fx_volatility_shock") == 1
        assert service.value("rows_total") == len(rows)
    assert corrwatch.export("alerts") == raised

    with Archive(corrwatch.data_dir) as archive:
        stored = archive.market("fx").intake.positions()
    consumer = Consumer({"bootstrap.servers": broker.address, "group.id": group})
    copied = consumer.committed([TopicPartition(*partition) for partition in stored], 20)
    assert [found.offset for found in copied] == [position.offset for position in stored.values()]
    consumer.close()


def test_bad_rows_cost_only_themselves_and_warm_up_shows_no_numbers(broker, topic, tmp_path):
    name, now = topic(), time.time()
    quote = {"time": now - 600, "pair": "EUR/USD", "bid": 1.1, "ask": 1.2}
    faulty = [
        b"\xff\x00garbage",
        b'{"time": 1700000000, "pair": "EUR/USD", "price": NaN}',
        *(msgspec.json.encode(quote | fault) for fault in ({"bid": 0}, {"bid": 1.3}, {"time": now + 86400})),
    ]
    with Publisher({"bootstrap.servers": broker.address}, name) as publisher:
        for message in [
            msgspec.json.encode(quote),
            *faulty * 3,
            msgspec.json.encode(quote | {"pair": "gbp_usd"}),
        ]:
            publisher.send(message, "one partition")
    corrwatch = installation(tmp_path, broker, {"fx": name})
    with corrwatch.start("run", "fx") as service:
        service.wait_until_measured("fx", 17, now)
        assert service.value("rows_total", outcome="used") == 2
        assert service.value("rows_total", outcome="rejected") == 15
        assert service.value("fx_mahalanobis") is None
        assert service.value("warmup_ratio", goal="reading") < 1
        assert "# TYPE corrwatch_fx_mahalanobis gauge" in service.get("/metrics")
        assert service.get("/healthz") == "ok\n"
        service.wait_for(lambda: service.value("alert_active", alert="rejected_rows"), "the alert")

        report = corrwatch("check", "fx").stdout
        assert "garbage" in report
        assert "crossed" in report
        assert "-> time=" in report
        assert "fx_anomaly will be armed after" in report

        corrwatch("check", "--test-alert")
        assert service.value("alert_active", alert="test") == 1
    assert [(row["pair"], float(row["price"])) for row in corrwatch.export("fx", "--facts")] == [
        ("EUR/USD", pytest.approx(1.15)),
        ("GBP/USD", pytest.approx(1.15)),
    ]
