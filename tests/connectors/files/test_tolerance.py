"""The same data, saved in other ways or with faulty lines in it."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from connectors.errors import InputError
from connectors.files import parquet
from connectors.files.reading import read_files
from connectors.files.sources import HEAD_BYTES
from connectors.files.text import read_text
from tests.connectors.files.loading import load, options

CLEAN = """date,symbol,close,note
2024-01-29,KO,1059.73,a
2024-01-29,NA,0.5,é
2024-01-30,KO,1060.125,b
2024-01-31,KO,999,c
"""
EXPECTED = [
    {"date": "2024-01-29", "symbol": "KO", "close": 1059.73},
    {"date": "2024-01-29", "symbol": "NA", "close": 0.5},
    {"date": "2024-01-30", "symbol": "KO", "close": 1060.125, "previous_close": 1059.73},
    {"date": "2024-01-31", "symbol": "KO", "close": 999, "previous_close": 1060.125},
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
RECORDS = [{name: row[name] for name in ("date", "symbol", "close")} for row in EXPECTED]


def dated(form):
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", form, CLEAN)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def as_parquet():
    pq.write_table(pa.Table.from_pylist(RECORDS), buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "clean.csv": CLEAN,
    "german.csv": GERMAN,
    "thousands.csv": GERMAN.replace(";10", ";1.0"),
    "french.csv": GERMAN.replace(";10", ";1\xa00").encode("cp1252"),
    "dollars.csv": re.sub(r",1(0[\d.]+)", r',"$1,\1"', CLEAN),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode.txt": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "crlf.CSV": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "case.csv": CLEAN.swapcase(),
    "spaces.csv": CLEAN.replace(",", " , "),
    "blanks.csv": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "title.csv": "sep=,\nPrices, as of today\n\nDate,2024-02-01\n" + CLEAN,
    "quoted.csv": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "trailing.csv": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "dots.csv": dated(r"\3.\2.\1"),
    "american.csv": dated(r"\2/\3/\1"),
    "month.csv": dated(r"\3 Jan \1"),
    "serial.csv": dated(lambda match: str(45291 + int(match[3]))),
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "a.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "a.zip": zipped({"d/a.csv": CLEAN, "d/a.txt": "status", "__MACOSX/._a.csv": "x", "LICENSE": "x"}),
    "parquet.zip": zipped({"a.parquet": as_parquet()}),
    "a.parquet": as_parquet(),
    "array.json": json.dumps(RECORDS),
    "dots.json": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", json.dumps(RECORDS)),
    "pretty.json": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "documents.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "lines.json": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.jsonl.gz": gzip.compress("\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig")),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_is_saved(write, pieces, name):
    loaded = load("equity", write(name, SAVED[name]))
    assert loaded.rows == EXPECTED
    assert loaded.tally.counts == {("used", ""): 4}


FAULTS = {
    "2024-01-30,X": "wrong_cell_count",
    "2024-01-30,X,1,5,a": "wrong_cell_count",
    "2024-01-30,X,#N/A,a": "bad_price",
    "2024-01-30,X,,a": "bad_price",
    "2024-02-30,X,1,a": "bad_time",
    "01/02/2024,X,1,a": "bad_time",
    "2024-01-28,X,1,a": "not_a_session",
    "2024-01-30,,1,a": "bad_symbol",
    '2024-01-30,"X,1,a': "unclosed_quote",
    ",,,Total": "no_values",
    "\udcff\udcfe\0": "wrong_cell_count",
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("line", [3, 6])
def test_a_bad_line_costs_only_itself_and_is_named(write, pieces, fault, line):
    lines = ["Title", *CLEAN.splitlines()]
    lines.insert(line - 1, fault)
    loaded = load("equity", write("a.csv", "\n".join(lines).encode(errors="surrogateescape")))
    assert loaded.rows == EXPECTED
    assert loaded.rejected == [(f"a.csv line {line}", FAULTS[fault])]
    assert loaded.tally.total() == 5


def test_a_line_break_in_a_cell_keeps_its_row_and_the_line_numbers(write, pieces):
    loaded = load("equity", write("a.csv", CLEAN.replace(",é", ',"two\nlines"') + "2024-01-31,X,?,a\n"))
    assert loaded.rows == EXPECTED
    assert loaded.rejected == [("a.csv line 7", "bad_price")]


def test_bad_ticks_are_named_by_line(write, pieces):
    good = [f"2024-01-02T1{hour}:00:00Z,EURUSD,1.1" for hour in range(6)]
    bad = ["2024-01-02T16:00:00,EURUSD,1.1", "soon,EURUSD,1.1", "2024-01-02T17:00:00Z,EURUSD,x"]
    loaded = load("fx", write("a.csv", "\n".join(["datetime,pair,price", *good, *bad])))
    assert len(loaded.rows) == 6
    assert loaded.rejected == [
        ("a.csv line 10", "bad_price"),
        *((f"a.csv line {n}", "bad_time") for n in (8, 9)),
    ]


def test_bad_json_is_named_by_line(write, pieces):
    lines = ["{oops", *map(json.dumps, RECORDS), "", json.dumps({**RECORDS[0], "close": "x"})]
    loaded = load("equity", write("a.jsonl", "\n".join(lines)))
    assert loaded.rows == EXPECTED
    assert loaded.rejected == [("a.jsonl line 1", "not_json"), ("a.jsonl line 7", "bad_price")]


def test_bad_parquet_rows_are_named_by_number(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 6)
    pq.write_table(pa.Table.from_pylist([*RECORDS, {**RECORDS[0], "close": -1.0}]), tmp_path / "a.parquet")
    loaded = load("equity", tmp_path / "a.parquet")
    assert (loaded.rows, loaded.rejected) == (EXPECTED, [("a.parquet row 5", "bad_price")])


def test_a_formula_guard_is_taken_off(write):
    lines = "time,symbol,price,conditions\n2024-01-02T15:00:00Z,KO,1,'@ I"
    [rows] = read_files([write("a.csv", lines)], options("equity"), lambda _: None)
    assert rows.table["conditions"].to_pylist() == ["@ I"]


BROKEN = {
    "empty.csv": ("", "is empty"),
    "empty.json": ("\n", "is empty"),
    "cut.csv.gz": (SAVED["a.csv.gz"][:-9], "cannot be read"),
    "cut.csv.zst": (SAVED["a.csv.zst"][:-9], "cannot be read"),
    "cut.zip": (SAVED["a.zip"][:-30], "cannot be read"),
    "cut.parquet": (SAVED["a.parquet"][:-9], "cannot be read"),
    "cut.json": (SAVED["array.json"][:-1], "not closed"),
    "typo.json": (json.dumps(RECORDS, indent=2).replace('"NA"', "NA"), "line 9: is not valid JSON"),
    "notes.zip": (zipped({"README.txt": "x"}), "holds no CSV"),
    "book.xlsx": (SAVED["a.zip"], "cannot be read as a workbook"),
    "packed.csv": (SAVED["a.csv.gz"], "is compressed"),
    "noise.csv": (bytes(range(256)) * 9, "has no column"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_in_one_line(write, name):
    content, cause = BROKEN[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}") as refusal:
        load("equity", write(name, content))
    assert str(refusal.value).isprintable()


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"none\.csv: cannot be read: No such file"):
        load("fx", tmp_path / "none.csv")


def test_folders_are_read_whole_with_rising_progress(write, tmp_path, pieces, caplog):
    day = "date,close\n2024-01-02,1\n"
    write("all/a/KO.csv", day), write("all/b/more.zip", zipped({"PEP.csv": day, "IBM.csv": day}))
    write("all/.git/MO.csv", day), write("all/chart.png", "x"), write("all/GE.csv", "")
    assert [row["symbol"] for row in load("equity", tmp_path / "all").rows] == ["IBM", "KO", "PEP"]
    assert "chart.png: not a data file" in caplog.text
    assert "GE.csv: empty" in caplog.text
    seen = []
    list(read_files([tmp_path / "all"], options("equity"), seen.append))
    assert seen == sorted(seen)
    assert {1 / 3, 2 / 3, 1} <= set(seen)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.text("0123,. \nabKOé€−–£日語성ŠÃ\xa0\u202f’ρ😀\0", max_size=60),
    st.sampled_from(["utf_8", "utf_8_sig", "utf_16"]),
)
@example("symbol,weight\nKO,−0.5\n", "utf_8")
@example("symbol\nNESTLÉ", "cp1252")
def test_text_comes_back_as_it_was_saved(tmp_path_factory, content, encoding):
    assume(not content.startswith("\0"))  # After UTF-16's mark, that makes UTF-32's.
    (path := tmp_path_factory.getbasetemp() / "text.txt").write_bytes(content.encode(encoding))
    assert read_text(path) == content


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16"])
@pytest.mark.parametrize("start", ["a", "ab", "abc"])
def test_a_head_that_ends_inside_a_character(write, encoding, start):
    content = "성,1\n" + start + "성" * HEAD_BYTES
    assert read_text(write("a.txt", content.encode(encoding))) == content


@pytest.mark.parametrize("encoding", ["cp1252", "utf_8"])
@pytest.mark.parametrize("end", ["\n", "\r"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("date,symbol,close", "2024-03-04,{},1"),
        ("", '{{"date": "2024-03-04", "symbol": "{}", "close": 1}}'),
    ],
)
def test_a_first_accent_far_into_the_file(write, encoding, end, header, row):
    lines = [header, *[row.format("KO")] * (HEAD_BYTES // 15), row.format("NESTLÉ")]
    path = write("a.txt", end.join(lines).encode(encoding))
    assert {row["symbol"] for row in load("equity", path).rows} == {"KO", "NESTLÉ"}
    assert read_text(path).endswith(lines[-1])
