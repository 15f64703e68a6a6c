"""Previous closes, against a plain look-up."""

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest

from tests.connectors.files.loading import load

SESSIONS = [f"2024-01-{day:02}" for day in (2, 3, 4, 5, 8, 9, 10, 11, 12, 16, 17)]


def download(seed, sessions=SESSIONS):
    random = np.random.default_rng(seed)
    rows = [(day, symbol, round(random.uniform(9, 11), 3)) for symbol in ("A", "B", "C") for day in sessions]
    return pd.DataFrame(rows, columns=["date", "symbol", "adj_close"])


@pytest.mark.parametrize("seed", range(4))
def test_only_the_session_before_counts_in_any_order(write, pieces, seed):
    table = download(seed).sample(frac=0.75, random_state=seed)
    closes = table.set_index(["symbol", "date"]).adj_close.to_dict()
    before = dict(zip(SESSIONS[1:], SESSIONS, strict=False))
    rows = load("equity", write("a.csv", table.to_csv(index=False))).rows
    assert len(rows) == len(closes)
    for row in rows:
        assert row.get("previous_close") == closes.get((row["symbol"], before.get(row["date"])))


def test_a_restated_download_changes_no_return(write):
    first = download(0)
    later = first[first.date >= SESSIONS[4]]
    paths = [write("first.csv", first.to_csv())]
    for scale in (0.25, 3):
        paths.append(write(f"{scale}.csv", later.assign(adj_close=later.adj_close * scale).to_csv()))
    once, again = (load("equity", *files).table.to_pandas() for files in (paths[:1], paths))
    np.testing.assert_allclose(again.adj_close / again.previous_close, once.adj_close / once.previous_close)


def test_raw_and_adjusted_closes_are_not_divided_by_each_other(write):
    lines = "date,symbol,close,adj_close\n2024-01-02,A,40,\n2024-01-03,A,,10\n2024-01-04,a,,11"
    rows = load("equity", write("a.csv", lines)).rows
    assert [row.get("previous_close") for row in rows] == [None, None, 10]


def test_exported_facts_read_back_unchanged(write, tmp_path):
    days = [write(f"{day}.csv", download(1, [day]).to_csv()) for day in SESSIONS[:2]]
    mixed = "time,date,symbol,price,conditions,split\n2024-01-02T21:00:01Z,,A,5,6,\n,2024-01-03,A,,,2"
    facts = load("equity", *days, write("mixed.csv", mixed))
    assert len(facts.rows) == 8
    pyarrow.csv.write_csv(facts.table, tmp_path / "facts.csv")
    assert load("equity", tmp_path / "facts.csv").table == facts.table
