import csv
import io

from corrwatch.export import write_csv
from tests.support.product import Corrwatch


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers():
    out = io.StringIO()
    write_csv(iter([["=1+1", "@SUM(A1)", "-A1", "a,b", -1.5, None]]), out)
    assert list(csv.reader(io.StringIO(out.getvalue()))) == [
        ["'=1+1", "'@SUM(A1)", "'-A1", "a,b", "-1.5", ""]
    ]


def test_an_export_is_utf_8_whatever_the_locale(tmp_path, monkeypatch):
    (tmp_path / "day.csv").write_text("date,symbol,close\n2024-01-02,ÅÖ,10\n", encoding="utf-8")
    corrwatch = Corrwatch(tmp_path)
    corrwatch("backfill", "equity", "day.csv")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert corrwatch.export("equity", "--facts")[0]["symbol"] == "ÅÖ"


def test_backfill_takes_only_the_dates_asked_for_and_counts_the_rest(tmp_path):
    rows = "".join(f"2024-01-0{day},A,{day}\n" for day in (2, 3, 4, 5))
    (tmp_path / "days.csv").write_text(f"date,symbol,adj_close\n{rows}2024-01-08,A,-1\n")
    corrwatch = Corrwatch(tmp_path)
    said = corrwatch("backfill", "equity", "days.csv", "--from", "2024-01-03", "--to", "2024-01-04").stdout
    assert all(line in said for line in ("5 rows read, 2 used", "2 ignored: other_date", "days.csv line 6"))
    stored = [(row["date"], row["previous_close"]) for row in corrwatch.export("equity", "--facts")]
    assert stored == [("2024-01-03", "2.0"), ("2024-01-04", "3.0")]
