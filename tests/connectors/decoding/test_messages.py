import ast
import json
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.decoding import equity, fx
from connectors.decoding.documents import MAX_MESSAGE_BYTES, MAX_MESSAGE_PARTS
from connectors.decoding.mapping import Mapping
from connectors.errors import InputError
from tests.support.decoding import NOW, decode, listed, ns, outcomes, read
from tests.support.servers import ROOT

MANUAL = (ROOT / "docs/messages.md").read_text()


def documented_mapping(vendor):
    example = re.search(rf"### {vendor}.*?```toml(.*?)```", MANUAL, re.DOTALL)[1]
    settings = tomllib.loads(example)["equity"]
    return Mapping(settings["fields"], settings.get("rows"), settings.get("where", {}))


ALPACA, FINNHUB, POLYGON = map(documented_mapping, ["Alpaca", "Finnhub", "Polygon"])


def quote(price):
    return json.dumps({"time": 1709287200, "pair": "EUR/USD", "price": price}).encode()


def test_rows_stay_with_their_messages():
    rows = read(
        fx,
        quote(1),
        None,
        b"[%s, 5, %s]" % (quote(2), quote(3)),
        quote(4) + b"\r\n\r\n" + quote(5) + b"\n",
        quote(6) + b"\n{broken\n" + quote(7),
        b"\xef\xbb\xbf" + quote(8).replace(b",", b",\n"),
        b"[]",
        quote(9),
    )
    assert rows.table["price"].to_pylist() == list(range(1, 10))
    assert rows.message.tolist() == [0, 2, 2, 3, 3, 4, 4, 5, 7]
    assert rows.place(8) == "offset 7"
    assert outcomes(rows) == {
        "ignored tombstone": 1,
        "ignored no_rows": 1,
        "rejected not_a_row": 1,
        "rejected not_json": 1,
    }
    assert rows.tally.samples[1] == ("not_json", "offset 4", "{broken")


def test_two_fragments_never_make_a_row():
    rows = read(fx, quote(1)[:19], quote(1)[20:], quote(2))
    assert rows.table["price"].to_pylist() == [2]
    assert outcomes(rows) == {"rejected not_json": 2}


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: b"\xff\xfe garbage", "not_json"),
        (lambda: b'{"pair": "\xff"}', "not_json"),
        (lambda: b'{\n"pair": "EUR/USD",\n"price": 1,\n', "not_json"),
        (lambda: b"null", "not_a_row"),
        (lambda: b"\0\0\0\0\1avro", "needs_registry"),
        (lambda: b'{"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too_deep"),
        (lambda: b'{"x":"' + b"x" * MAX_MESSAGE_BYTES + b'"}', "too_large"),
        (lambda: b"[" + b"{}," * MAX_MESSAGE_PARTS + b"{}]", "too_large"),
    ],
)
def test_a_faulty_message_costs_only_itself(make, reason):
    assert outcomes(decode(fx, quote(1), make(), quote(2))) == {"used": 2, f"rejected {reason}": 1}


def test_the_vendors_samples_are_read_by_mapping_alone(shared):
    def trades(name, mapping):
        rows = read(
            equity, *(shared / "data/equity/samples" / name).read_bytes().splitlines(), mapping=mapping
        )
        decoded = equity.decode(rows, now=NOW)
        return (*listed(rows.table, "symbol", "price")[0], decoded.times[0]), outcomes(decoded)

    assert trades("alpaca_rest_trades_AAPL.json", ALPACA) == (
        ("AAPL", 140.2, ns("2021-10-13T08:00Z") + 89_607_680),
        {"ignored outside_hours": 5},
    )
    assert trades("polygon_ws_messages.jsonl", POLYGON) == (
        ("AMZN", 1863.745, 1580319160113 * 10**6),
        {"ignored sale_condition": 3},
    )
    assert trades("finnhub_ws_messages.jsonl", FINNHUB) == (
        ("AAPL", 226.89, 1731599126006 * 10**6),
        {"used": 4, "ignored sale_condition": 7, "ignored no_rows": 1},
    )


def test_where_leaves_out_other_events():
    events = [{"ev": "status"}, {"ev": "T", "sym": "A", "p": 1, "t": 1709308800000}]
    assert outcomes(decode(equity, events, mapping=POLYGON)) == {"used": 1, "ignored filtered": 1}


@pytest.mark.parametrize(("path", "key"), [("$key", b"EURUSD"), ("$key.id", b'{"id": "EURUSD"}')])
def test_key_timestamp_and_nested_paths(path, key):
    mapping = Mapping({"pair": path, "time": "$timestamp", "bid": "book.bids.0", "ask": "book.asks.0"})
    book = {"book": {"bids": [1, 0.5], "asks": ["2"]}}
    rows = read(fx, book, mapping=mapping, keys=[key], timestamps=[1709287200000])
    assert fx.reader(mapping).needs_envelope and not fx.reader().needs_envelope
    assert listed(fx.decode(rows, now=NOW).facts)[0][1:4] == (ns("2024-03-01T10:00Z"), "EUR/USD", 1.5)


def test_rows_that_are_arrays_and_a_field_beside_them():
    mapping = Mapping({"pair": "$message.id", "time": "0", "close": "1"}, rows="data.bars")
    message = {"id": "EURUSD", "data": {"bars": [[1709287200, 1.5], [1709287500, 2.5]]}}
    assert listed(decode(fx, message, mapping=mapping).facts, "price") == [(1.5,), (2.5,)]


@pytest.mark.parametrize("where", [{}, {"symbol": "A"}])
def test_a_field_mapped_to_one_column_does_not_also_fill_its_namesake(where):
    mapping = Mapping({"date": "time", "close": "price"}, where=where)
    facts = decode(equity, {"time": "2024-03-01", "symbol": "A", "price": 2}, mapping=mapping).facts
    assert listed(facts, "kind", "price") == [(equity.PriceKind.RAW, 2)]


def test_a_wrong_mapping_is_refused():
    with pytest.raises(InputError, match="names 'symbol', but the fields are time, pair"):
        fx.reader(Mapping({"symbol": "s"}))
    with pytest.raises(InputError, match=r"path '\$offset' leads nowhere"):
        Mapping({"time": "$offset"})


def test_the_manual_lists_exactly_the_reasons_that_are_given():
    given = {
        call.args[0 if name == "rejected" else 1]
        for path in (ROOT / "connectors/decoding").glob("*.py")
        for call in ast.walk(ast.parse(path.read_text()))
        if isinstance(call, ast.Call)
        and (name := ast.unparse(call.func).split(".")[-1])
        in ("reject", "rejected", "ignore", "LeftOut", "count")
        and len(call.args) > (name != "rejected")
    }
    words = {reason.value for reason in given if isinstance(reason, ast.Constant)}
    first_cells = re.findall(r"^\| (`.*?) \|", MANUAL.split("## Rows that are left out")[1], re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(first_cells))) == words


CELLS = st.sampled_from([None, 0, -3, 1.5, 2**53 + 1, 2**63, 2**70, 1e300, "7", "é", "", [4, "a"], True, {}])


def primed(market, row):
    """A reader that has had a batch of this row."""
    reader = market.reader(None)
    reader.read([json.dumps(row).encode()], str)
    return reader


@settings(max_examples=300)
@given(st.lists(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3), min_size=1, max_size=3))
def test_plain_rows_read_in_pieces_are_the_same_rows(cells):
    pieces = [[json.dumps({"price": a, "symbol": b}).encode() for a, b in piece] for piece in cells]
    if rows := primed(equity, {"price": 1, "symbol": "A"}).read_plain(pieces, str):
        expected = read(equity, *(message for piece in pieces for message in piece))
        assert (rows.table, rows.message.tolist()) == (expected.table, expected.message.tolist())


def test_only_a_batch_like_the_one_before_is_read_as_plain():
    reader = primed(fx, json.loads(quote(1)))
    assert reader.read_plain([[quote(1)], [quote(2.5)]], str).table["price"].to_pylist() == [1, 2.5]
    revised, huge = (quote(1)[:-1] + more for more in (b',"revised":1}', b" " * MAX_MESSAGE_BYTES + b"}"))
    for odd in (None, b"", b"[%s]" % quote(1), quote(1) + quote(2), quote(1)[:-1], huge, revised):
        assert reader.read_plain([[quote(1)], [odd]], str) is None
    reader.read([revised], str)
    assert reader.read_plain([[quote(1), revised]], str).table["revised"].to_pylist() == [None, 1]
