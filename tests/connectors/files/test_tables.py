from datetime import UTC, date, datetime

import pytest

from connectors.errors import InputError
from connectors.files.tables import read_table
from connectors.files.text import read_text


def prices(path):
    columns = {"date": ["day"], "close": ["price"], "note": []}
    return read_table(path, columns, optional=["note"], dates=["date"], numbers=["close"]).to_pylist()


@pytest.mark.parametrize(
    "content",
    [
        "date,close\n2024-01-31,1234.5\n2024-02-01,\n",
        "XRP, daily\r\n\r\n PRICE ;Day;\r\n1.234,5 €;31.01.2024;\r\n ; ;\r\n;01.02.2024;\r\n".encode(
            "utf-16"
        ),
        'Date,Close\n"Jan 31, 2024","$1,234.50"\n"Feb 1, 2024",\n',
    ],
)
def test_typed_columns(write, content):
    assert prices(write("a.csv", content)) == [
        {"date": date(2024, 1, 31), "close": 1234.5, "note": None},
        {"date": date(2024, 2, 1), "close": None, "note": None},
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("date,last\n2024-01-31,1", "no column named close or price among: date, last"),
        ("date,close\n2024-01-31,1\n\n2024-02-01,one", "line 4: cannot read 'one' as its close"),
        ("date,close\n2024-01-32,1", "line 2: cannot read '2024-01-32' as its date"),
        ("date,close\n2024-01-30,1\n2024-01-31,1,5", "line 3: wrong cell count"),
        ("date,close\n01/02/2024,1", "write dates like 2024-01-31"),
        ("\n", "is empty"),
    ],
)
def test_any_fault_is_refused_with_its_place(write, content, message):
    with pytest.raises(InputError, match=message):
        prices(write("a.csv", content))


def test_a_title_is_no_header_even_if_every_column_is_optional(write):
    columns = {"date": [], "event": []}
    path = write("a.csv", "Events\nDate,today\n\ndate,event\n2024-01-31,FOMC")
    assert read_table(path, columns, optional=columns).to_pylist() == [
        {"date": "2024-01-31", "event": "FOMC"}
    ]
    with pytest.raises(InputError, match="no column named date"):
        read_table(write("b.csv", "a,b\n1,2"), columns, optional=columns)


def test_a_header_alone_gives_no_rows(write):
    assert prices(write("a.csv", "date,close\n")) == []


def test_times_need_a_zone_from_somewhere(write):
    def time(header, cell, **options):
        path = write("a.csv", f"{header}\n{cell}")
        return read_table(path, {"time": ["time_utc"]}, times=["time"], **options)["time"][0].as_py()

    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    assert time("time", "2024-01-31T13:00+01:00") == time("Time (UTC)", "31/01/2024 12:00") == noon
    assert time("time", "2024-01-31 07:00", timezone="America/New_York") == noon
    with pytest.raises(InputError, match="state no time zone; end them in Z"):
        time("time", "2024-01-31 12:00")


@pytest.mark.parametrize(
    "content",
    [
        "KO\n\n NA \n",
        "My stocks, 2024\n# mine\n\nKO\nNA",
        "Ticker\nKO\nNA",
        "name;symbol\nCola, Inc.;KO\nx;NA",
    ],
)
def test_a_list_needs_no_header(write, content):
    table = read_table(write("a.txt", content), {"symbol": ["ticker"]}, bare_list=True)
    assert table["symbol"].to_pylist() == ["KO", "NA"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_in_any_encoding(write, encoding):
    assert read_text(write("a.toml", 'name = "Société"\r\n'.encode(encoding))) == 'name = "Société"\n'


def test_a_side_file_with_date_and_time_apart(write):
    path = write("a.csv", "Date,Time GMT\n13.06.2024,12:30\n14.06.2024,")
    assert read_table(path, {"time": [], "date": []}, times=["time"], dates=["date"]).to_pylist() == [
        {"time": datetime(2024, 6, 13, 12, 30, tzinfo=UTC), "date": date(2024, 6, 13)},
        {"time": None, "date": date(2024, 6, 14)},
    ]


def test_only_a_spreadsheets_escape_is_dropped(write):
    path = write("a.csv", "name\n'=1\n''a\n't Hooft")
    assert read_table(path, {"name": []})["name"].to_pylist() == ["=1", "'a", "'t Hooft"]
