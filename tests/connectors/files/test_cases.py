"""Small files in real vendors' layouts, against the facts that come with them."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

from analytics.equity.returns import Closes, session_returns
from connectors.errors import InputError
from tests.connectors.files.loading import load

# Its broker keeps New York's time plus seven hours, which differs from Athens in March.
ZONES = {"EURUSD_nyclose_M5.csv": "America/New_York+7"}


def cells(row):
    def value(name, cell):
        return (
            pd.Timestamp(cell)
            if name == "time"
            else cell
            if name in ("date", "symbol", "pair")
            else float(cell)
        )

    return {name: value(name, cell) for name, cell in row.items() if cell}


def test_cases_with_listed_facts(shared):
    cases = json.loads((shared / "cases/cases.json").read_text())
    listed = [case for case in cases if isinstance(case["expected"], list)]
    assert listed
    for case in listed:
        options = {"exchange": exchange for exchange in case["env"].values()}  # noqa: B035
        options["timezone"] = ZONES.get(case["file"], case["options"][-1] if case["options"] else None)
        rows = load(case["market"], shared / "cases" / case["file"], **options).rows
        for row, wanted in zip(rows, csv.DictReader(case["expected"]), strict=True):
            row, wanted = cells(row), cells(wanted)
            assert row.pop("time", None) == wanted.pop("time", None), case["file"]
            assert row == pytest.approx(wanted), case["file"]


@pytest.mark.parametrize("name", ["ZIPL.csv", "YFMS.csv"])
def test_prices_and_splits_agree(shared, name):
    day, split = (row for row in load("equity", shared / "cases" / name).rows if row["date"] == "2024-03-12")
    known = {"open": [day["open"]], "previous_close": [day["previous_close"]], "split": [split["split"]]}
    today = Closes.of([day.get("adj_close") or day["close"]], adjusted="adj_close" in day, **known)
    assert session_returns(today, Closes.of([np.nan])).values == pytest.approx(np.log([1.02]))


def test_cases_told_in_words(shared):
    def column(market, name, field, **options):
        return load(market, shared / "cases" / name, **options).table[field].to_pylist()

    def clocks(name, **options):
        return [f"{time:%H:%M}" for time in column("fx", name, "time", **options)]

    assert column("equity", "preferred_case.csv", "close") == [25.1, 14.2, 25.15, 14.9]
    assert column("equity", "wide_eikon.csv", "adj_close") == [
        5100.5,
        50.2,
        55.1,
        140,
        5110.25,
        50.7,
        54.25,
        141,
    ]
    assert (
        clocks("EURUSD.Last.txt")
        == clocks("EURUSD_mt5api.csv", timezone="Europe/Athens")
        == ["12:30", "12:35"]
    )
    with pytest.raises(InputError, match="--timezone"):
        clocks("EURUSD_mt5api.csv")
