"""`corrwatch publish` against a broker."""

import json
from contextlib import closing

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from tests.connectors.files.loading import DECODERS, NOW, load
from tests.support.product import Corrwatch

FILES = {
    "fx": {
        "quotes.csv": "time;pair;bid;ask\n1704189900;USDEUR;0,5;0,7\n"
        "1704189000;GBPUSD;x;1\n1704189600;GBPUSD;1;2",
        "DAT_ASCII_EURUSD_M1_2024.csv": "20240102 060000;1;1;1;1.25;0\n20240102 040000;1;1;1;1.5;0",
    },
    "equity": {
        "KO.csv": "timestamp,open,high,low,close,adjusted_close,split_coefficient\n"
        "2024-01-04,5,5,5,5,5,2\n2024-01-03,8,8,8,8,4,1\n2024-01-02,6,6,6,6,3,1",
        "trades.jsonl": '{"time": 1704315601000, "symbol": "MO", "price": 7, "conditions": ["@", "6"]}\n'
        '{"time": "2024-01-03T15:00:00.123456789Z", "symbol": "MO", "price": "6.5", "size": 100}',
    },
    "xrp": {
        "a.csv": "time,source,destination,drops,ledger\n1704189604,,,,8\n1704189600,a,b,90071992547409931,7",
        "b.json": '[{"time": 1704189602, "source": "c", "destination": "a", "drops": "20000", "hash": "ab"}]',
    },
}


def consume(broker, name):
    with closing(Consumer({"bootstrap.servers": broker.address, "group.id": name})) as consumer:
        # The embedded broker gives a topic four partitions, whatever was asked for.
        numbers = consumer.list_topics(name, timeout=30).topics[name].partitions
        partitions = [TopicPartition(name, number, OFFSET_BEGINNING) for number in numbers]
        count = sum(consumer.get_watermark_offsets(partition, timeout=30)[1] for partition in partitions)
        consumer.assign(partitions)
        return consumer.consume(count, timeout=30) if count else []


def installation(folder, broker, market, name, **settings):
    return Corrwatch(folder, kafka__brokers=broker.address, **{f"{market}__native_topic": name}, **settings)


@pytest.mark.parametrize(("market", "key"), [("fx", "pair"), ("equity", "symbol"), ("xrp", "source")])
def test_messages_are_in_order_keyed_and_give_the_files_facts(tmp_path, write, broker, topic, market, key):
    paths, name = [write(*file) for file in FILES[market].items()], topic(partitions=1)
    output = installation(tmp_path, broker, market, name)("publish", market, *paths).stdout
    messages, decoder, loaded = consume(broker, name), DECODERS[market], load(market, *paths)
    decoded = decoder.decode(decoder.reader().read([message.value() for message in messages], str), now=NOW)

    assert decoder.as_rows(decoded.facts) == loaded.table
    for partition in {message.partition() for message in messages}:
        times = decoded.times[[message.partition() == partition for message in messages]]
        assert list(times) == sorted(times)
    assert len(messages) == loaded.tally.total() - loaded.tally.total("rejected")
    assert f"{len(messages)} rows published to {name}" in output
    for message in messages:
        assert (message.key() or b"").decode() == json.loads(message.value()).get(key, "")


def test_speed_spaces_the_messages(tmp_path, write, broker, topic):
    path, name = write("EURUSD.csv", "time,price\n1704189660,2\n1704189600,1"), topic(partitions=1)
    installation(tmp_path, broker, "fx", name)("publish", "fx", path, "--speed", 100)
    first, second = (message.timestamp()[1] for message in consume(broker, name))
    assert second - first >= 300  # 600 ms, less whatever delayed the first.


def test_a_refused_file_publishes_nothing(tmp_path, write, broker, topic):
    good, bad = write("EURUSD.csv", "time,price\n1704189600,1"), write("b.csv", "time,cost\n1704189600,1")
    name = topic(partitions=1)
    done = installation(tmp_path, broker, "fx", name)("publish", "fx", good, bad, check=False)
    assert (done.returncode, consume(broker, name)) == (1, [])
    assert "b.csv: has no column" in done.stderr


def test_a_mapped_topic_is_never_written_to(tmp_path, write, broker, topic):
    name = topic(partitions=1)
    corrwatch = installation(tmp_path, broker, "fx", name, fx__fields='{"price": "px"}')
    done = corrwatch("publish", "fx", write("EURUSD.csv", "time,px\n1704189600,1"), check=False)
    assert (done.returncode, consume(broker, name)) == (1, [])
    assert "fx.native_topic" in done.stderr


def test_the_service_stores_what_backfill_does_despite_a_mapping(tmp_path, write, broker, topic):
    own = {
        "fx__topics": topic(),
        "fx__fields": '{"time": "at", "pair": "ccy", "price": "px"}',
        "fx__timezone": "Asia/Tokyo",
        "fx__aliases": '{"cable": "GBP/USD"}',
    }
    lines = [f"2024-01-02 1{hour}:00,{name},1.{hour}" for name in ("cable", "usd_eur") for hour in range(9)]
    path = write("a.csv", "\n".join(["at,ccy,px", *lines]))
    live, filed = (installation(tmp_path / name, broker, "fx", topic(), **own) for name in ("live", "filed"))
    filed("backfill", "fx", path)
    live("publish", "fx", path)
    with live.start("run", "fx") as service:
        service.wait_for(lambda: service.value("rows_total", market="fx") == len(lines), "the rows")
    facts = live.export("fx", "--facts")
    assert facts == filed.export("fx", "--facts")
    assert len(facts) == len(lines)
    assert facts[0]["time"].startswith("2024-01-02T01:00")
