"""Facts depend on the set of rows alone, and no value can make a decoder raise."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.decoding import equity, fx, xrp
from connectors.rows import Rows
from tests.support.decoding import check_result, decode, listed, read

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)
one_of = lambda *values: st.sampled_from(values)  # noqa: E731

# Few values, so that rows collide and tie.
TIMES = one_of(
    *(1709308800, 1709308800.5, "1709308800500", 1709308801000000001, "2024-03-01 16:04:59"),
    *("2024-03-01T21:00:00Z", "2024-03-01T21:00:09Z", "2024-03-04T16:00:00+01:00", "never", 4e9),
)
PRICES = one_of(1, 1.1, "1.1", 3, 2**53 + 1, 0, float("nan"), None, "x")
REVISED = one_of(None, "2024-04-01", 1711929600, 1711929601, "soon")
SYMBOLS = one_of("A", "a", "BRK-B", "BRK.B", 7203, 7203.0, "")
WALLETS = one_of("rA", "rB", "rC", 5, 5.0)
row_of = st.fixed_dictionaries
ROWS = {
    fx: row_of(
        {"time": TIMES, "pair": one_of("EUR/USD", "usdeur", "USDJPY", "?")},
        optional=dict.fromkeys(["bid", "ask", "price", "close"], PRICES),
    ),
    equity: row_of(
        {"time": TIMES, "symbol": SYMBOLS, "price": PRICES},
        optional={"conditions": one_of("6", [8], ["@"], "I", 37, 8, 4.5)},
    )
    | row_of(
        {"date": one_of("2024-03-01", 20240304, "2024-03-02"), "symbol": SYMBOLS},
        optional=dict.fromkeys(["close", "adj_close", "open", "previous_close", "split"], PRICES),
    ),
    xrp: row_of(
        {
            "time": TIMES,
            "source": WALLETS,
            "destination": WALLETS,
            "drops": one_of(1, 1e5, "100000", 2**53 + 1),
        },
        optional={"hash": one_of("ab" * 32, "AB" * 32, "ab" * 31 + "00", "id", ""), "ledger": one_of(7, "8")},
    )
    | row_of({"time": TIMES, "ledger": one_of(7, 8)}),
}
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | TIMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
markets = pytest.mark.parametrize("market", ROWS, ids=lambda market: market.__name__)


@markets
@quick
@given(data=st.data())
def test_order_duplicates_and_batching_change_nothing(market, data):
    revised = st.tuples(ROWS[market], REVISED).map(lambda drawn: {**drawn[0], "revised": drawn[1]})
    rows = data.draw(st.lists(revised, min_size=4, max_size=12))
    at_once = check_result(market, read(market, rows)).facts
    one_by_one = [decode(market, row).facts for row in data.draw(st.permutations(rows + rows[:2]))]
    assert listed(market.reduce(pa.concat_tables(one_by_one))) == listed(at_once)


@markets
@quick
@given(data=st.data())
def test_any_json_value_in_any_field(market, data):
    changes = st.dictionaries(st.sampled_from(market.COLUMNS), ANYTHING, max_size=2)
    rows = data.draw(st.lists(st.tuples(ROWS[market], changes), max_size=4))
    check_result(market, read(market, *(row | change for row, change in rows)))


ODD_COLUMNS = [
    pa.array([2**62, -(2**62), None], pa.timestamp("s", "UTC")),
    pa.array([2**62, -(2**62), None], pa.timestamp("ms")),
    pa.array([2**31 - 1, -(2**31), None], pa.date32()),
    pa.array([2**64 - 1, 0, None], pa.uint64()),
    pa.array([float("inf"), -1e38, None], pa.float32()),
    pa.array([b"\xff", b"", None]),
    pa.array([True, False, None]),
    pa.array([{"a": 1}, {}, None]),
    pa.array([[1.5], [], None]),
    pa.array([1, 2, None], pa.duration("s")),
    pa.array(["a", "b", None], pa.string_view()),
    pa.array([1, 2, None]).dictionary_encode(),
]


@markets
@pytest.mark.parametrize("odd", ODD_COLUMNS, ids=lambda column: str(column.type))
def test_any_arrow_type_in_any_column(market, odd):
    sound = {"time": 1709308800, "pair": "EURUSD", "symbol": "A", "price": 1.0, "bid": 1.0, "ask": 1.0}
    sound |= {"source": "rA", "destination": "rB", "drops": 10**6}
    for row in (sound, {"date": "2024-03-01", "symbol": "A", "close": 1.0}):
        for name in market.COLUMNS:
            table = pa.table({column: [value] * 3 for column, value in row.items()} | {name: odd})
            check_result(market, Rows(table, str), timezone="Europe/Paris")
