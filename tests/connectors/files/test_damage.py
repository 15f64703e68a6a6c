"""Files with random damage are read or refused, and never crash the reader."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.errors import InputError
from tests.connectors.files.loading import load
from tests.connectors.files.test_tolerance import SAVED

FILES = [
    *(("equity", name, SAVED[name]) for name in ("clean.csv", "german.csv", "quoted.csv", "american.csv")),
    *(
        ("equity", name, SAVED[name])
        for name in ("a.parquet", "a.zip", "a.csv.gz", "array.json", "lines.json")
    ),
    ("equity", "a.csv", "Price,Close,Adj Close\nTicker,KO,KO\nDate,,\n2024-01-02,1,2\n"),
    ("equity", "a.csv", "Date,KO,MO\n2024-01-02,1,2\n2024-01-03,1,2\n"),
    ("equity", "a.csv", "date,time,symbol,price,cond\n20240102,10:00:00,KO,2,F\n20240102,1:00 PM,KO,2,\n"),
    ("fx", "EURUSD.csv", "20170102 020000;1.05;1.05;1.05;1.05;0\n20170102 020100;1.05;1.05;1.05;1.05;0\n"),
    ("fx", "EURUSD.csv", "<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\n2022.02.21\t10:00:00.1\t1\t\t\n"),
    (
        "xrp",
        "a.csv",
        "CloseTime,Account,Destination,AmountXRP,DeliveredAmount\n2020-01-01 10:00 UTC,a,b,9,\n",
    ),
]
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 12),
        st.sampled_from(
            [b"", b'"', b"\n", b"\r", b",", b";", b" ", b"\0", b"\xff", b"9" * 20, b"[", b"{}", b"-"]
        ),
    ),
    max_size=4,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(FILES), EDITS)
def test_damage_never_crashes(tmp_path_factory, file, edits):
    market, name, content = file
    data = bytearray(content if isinstance(content, bytes) else content.encode())
    for where, length, replacement in edits:
        start = int(where * len(data))
        data[start : start + length] = replacement
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data)
    with suppress(InputError):
        loaded = load(market, path, timezone="America/New_York")
        assert len(loaded.rows) <= 2 * loaded.tally.total("used")
