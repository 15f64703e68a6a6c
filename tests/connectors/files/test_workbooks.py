"""Workbooks are read sheet by sheet, like CSV files."""

from datetime import UTC, date, datetime

import openpyxl
import pandas as pd
import pytest

from connectors.errors import InputError
from connectors.files.tables import read_table
from tests.connectors.files.examples import DAYS, expected
from tests.connectors.files.loading import load

SHEET = [["Prices"], [], [None, "Date", "Close"], [None, date(2024, 3, 4), 10], [None, 20240305, 11.0]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_sheet_by_sheet(tmp_path, caplog):
    assert load("equity", workbook(tmp_path / "KO.xlsx", MO=SHEET)).rows == expected("close")
    path = workbook(
        tmp_path / "KO.xlsx", Notes=[["From the vendor"]], Daily=SHEET, MO=[*SHEET, [None, "?", 1]]
    )
    loaded = load("equity", path)
    assert loaded.rows[::2] == expected("close") and loaded.rows[1::2] == expected("close", "MO")
    assert loaded.rejected == [("KO.xlsx sheet MO line 6", "bad_time")]
    assert "Skipping" in caplog.text and "sheet Notes" in caplog.text
    with pytest.raises(InputError, match="sheet Notes: has no column"):
        load("equity", workbook(tmp_path / "KO.xlsx", Notes=[["a"]], More=[["b"]]))


def test_sheets_named_for_companies_are_not_joined(tmp_path):
    with pytest.raises(InputError, match="sheet Apple: neither a column nor"):
        load("equity", workbook(tmp_path / "DOW.xlsx", Apple=SHEET, Boeing=SHEET))


@pytest.mark.parametrize("levels", [[0, 1], [1, 0]])
def test_a_download_that_pandas_saved_with_merged_cells(tmp_path, levels):
    columns = pd.MultiIndex.from_product([["Close", "Volume"], ["KO", "MO"]], names=["Price", "Ticker"])
    frame = pd.DataFrame([[10] * 4, [11] * 4], pd.DatetimeIndex(DAYS, name="Date"), columns)
    frame.reorder_levels(levels, axis=1).sort_index(axis=1).to_excel(tmp_path / "a.xlsx")
    rows = load("equity", tmp_path / "a.xlsx").rows
    assert (rows[::2], rows[1::2]) == (expected("adj_close"), expected("adj_close", "MO"))


def test_a_workbooks_times_and_side_files(tmp_path):
    times = [datetime(2024, 6, 13, 0, minute, tzinfo=UTC) for minute in (0, 5)]
    rows = [["Time (UTC)", "Price"], *([time.replace(tzinfo=None), 1.25] for time in times)]
    path = workbook(tmp_path / "EURUSD.xlsx", Notes=[["x"]], Data=rows)
    assert load("fx", path).table["time"].to_pylist() == times
    assert read_table(path, {"time": []}, times=["time"])["time"].to_pylist() == times
