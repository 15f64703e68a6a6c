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
    assert "1 row read, 1 used" in corrwatch("backfill", "equity", "day.csv").stdout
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


def test_a_range_of_dates_takes_whole_sessions_east_of_utc(tmp_path):
    """In its summer, Sydney opens at 23:00 UTC on the day before."""
    stamps = [f"2024-01-{day}T{clock}+11:00" for day in (15, 16, 17) for clock in ("10:05:00", "15:55:00")]
    trades = "".join(f",{stamp},BHP,{price},\n" for price, stamp in enumerate(stamps, 1))
    splits = "".join(f"2024-01-{day},,BHP,,{day}\n" for day in (15, 16, 17))
    (tmp_path / "rows.csv").write_text(f"date,time,symbol,price,split\n{trades}{splits}")
    corrwatch = Corrwatch(tmp_path, equity__exchange="XASX")
    corrwatch("backfill", "equity", "rows.csv", "--from", "2024-01-16", "--to", "2024-01-16")
    stored = [row["price"] or row["split"] for row in corrwatch.export("equity", "--facts")]
    assert stored == ["3.0", "4.0", "16.0"]
