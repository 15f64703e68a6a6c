import csv
import gzip
import random

import pyarrow as pa
import pytest

from connectors.decoding import xrp
from connectors.decoding.mapping import Mapping
from tests.support.decoding import check_result, decode, decode_table, listed, ns, outcomes, read

PAYMENT = {"time": "2024-03-01T10:00:00Z", "source": "rA", "destination": "rB", "drops": 50_000}
TRANSACTION = {"TransactionType": "Payment", "Account": "rA", "Destination": "rB", "DeliverMax": "50000"}
ENTRY = {"tx_json": TRANSACTION, "meta": {"TransactionResult": "tesSUCCESS"}, "hash": "AB" * 32}
STREAMED = {**ENTRY, "type": "transaction", "close_time_iso": PAYMENT["time"], "ledger_index": 7}


def ledger(*entries, **header):
    return {"result": {"ledger": {"ledger_index": 7, "close_time": 60, "transactions": entries, **header}}}


def payments(facts):
    rows = xrp.as_rows(facts.filter(xrp.is_payment(facts)))
    return sorted(listed(rows.set_column(0, "time", rows["time"].cast(pa.int64())).drop_columns("ledger")))


def test_the_real_samples_give_exactly_their_296_payments(shared):
    folder = shared / "data/xrp/samples"
    with (folder / "expected.csv").open() as file:
        expected = [
            (ns(row["time"]), row["hash"], row["source"], row["destination"], int(row["delivered_drops"]))
            for row in csv.DictReader(file)
        ]
    messages = []
    for path in sorted(folder.glob("*/*.json*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        messages += content.splitlines() if ".jsonl" in path.name else [content]
    rows = read(xrp, *messages)

    decoded = check_result(xrp, rows, min_drops=0)
    assert len(expected) == 296
    assert payments(decoded.facts) == sorted(expected)
    assert decoded.tally.total() - outcomes(decoded)["ignored ledger_marker"] == 4309
    assert decoded.tally.total("rejected") == 0


def test_a_version_2_ledger_gives_its_payments_and_a_marker():
    facts = decode(xrp, ledger(ENTRY)).facts
    assert listed(facts, "time", "source", "drops", "ledger") == [
        (ns("2000-01-01T00:01Z"), "", 0, 7),
        (ns("2000-01-01T00:01Z"), "rA", 50_000, 7),
    ]


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ({**STREAMED, "validated": False}, "ignored not_validated"),
        ({**ledger(ENTRY), "validated": False}, "ignored not_validated"),
        (ledger(ENTRY, closed=False), "ignored not_validated"),
        (
            {**STREAMED, "tx_json": {**TRANSACTION, "TransactionType": "EscrowCreate"}},
            "ignored not_a_payment",
        ),
        ({**STREAMED, "tx_json": {**TRANSACTION, "SendMax": {"currency": "USD"}}}, "ignored not_xrp"),
        ({**STREAMED, "meta": {"TransactionResult": "tecUNFUNDED"}}, "ignored failed_payment"),
        ({**STREAMED, "meta": None}, "rejected no_metadata"),
        (ledger("AB" * 32), "rejected not_expanded"),
        ({"type": "response", "status": "error", "error": "lgrNotFound"}, "ignored server_reply"),
        ({**PAYMENT, "drops": 9_999}, "ignored dust"),
        ({**PAYMENT, "destination": "rA"}, "ignored self_payment"),
        ({**PAYMENT, "drops": -1}, "rejected bad_amount"),
        ({**PAYMENT, "drops": 50_000.5}, "rejected bad_amount"),
        ({**PAYMENT, "drops": 10**17 + 1}, "rejected bad_amount"),
        ({**PAYMENT, "source": ""}, "rejected bad_wallet"),
        ({**PAYMENT, "ledger": "latest"}, "rejected bad_ledger"),
        ({**PAYMENT, "time": 762_602_400}, "rejected too_old"),
    ],
)
def test_what_leaves_no_fact(message, outcome):
    decoded = decode(xrp, message)
    assert outcomes(decoded) == {outcome: 1}
    assert len(decoded.facts) == 0


def test_payments_count_once_by_hash_or_by_their_fields():
    large = {**PAYMENT, "drops": 2**53 + 1}
    twins = [{**PAYMENT, "hash": text} for text in ("ab" * 32, "id-1", "id-1")]
    decoded = decode(xrp, PAYMENT, {**PAYMENT, "time": 1709287200, "note": "x"}, large, [STREAMED, *twins])
    assert sorted(listed(decoded.facts, "hashed", "drops", "ledger")) == [
        (False, 50_000, 0),
        (False, 2**53 + 1, 0),
        (True, 50_000, 0),
        (True, 50_000, 7),
    ]


def test_aliases_and_include():
    other = {**PAYMENT, "source": "rC", "destination": "rD"}
    decoded = decode(xrp, PAYMENT, other, aliases={"rB": "exchange"}, include=["exchange"])
    assert listed(decoded.facts, "source", "destination") == [("rA", "exchange")]


def test_a_mapping_reads_flat_rows_that_use_the_ledgers_words():
    mapping = Mapping({"source": "Account", "destination": "Destination", "drops": "DeliverMax"})
    assert outcomes(decode(xrp, {**TRANSACTION, "time": PAYMENT["time"]}, mapping=mapping)) == {"used": 1}


def test_a_stored_payment_takes_under_100_bytes():
    draw, count = random.Random(1), 50_000
    letters = "rpshnaf39wBUDNEGHJKLM4PQRST7VWXYZ2bcdeCg65jkm8oFqi1tuvAxyz"
    wallets = ["r" + "".join(draw.choices(letters, k=33)) for _ in range(count)]
    ledgers = sorted(draw.randrange(22_000) for _ in range(count))
    table = {
        "time": [1709251200 + index * 31 // 8 for index in ledgers],
        "hash": [draw.randbytes(32).hex() for _ in ledgers],
        "source": draw.choices(wallets, k=count),
        "destination": draw.choices(wallets, k=count),
        "drops": [int(10 ** draw.uniform(4.1, 11)) for _ in ledgers],
        "ledger": [86_000_000 + index for index in ledgers],
    }
    facts, sink = decode_table(xrp, table).facts, pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, xrp.SCHEMA, options=pa.ipc.IpcWriteOptions(compression="zstd")) as stream:
        stream.write(facts)
    assert sink.tell() / len(facts) < 100
