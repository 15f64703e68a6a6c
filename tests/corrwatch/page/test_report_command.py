import json
import re
import shlex
from datetime import date, timedelta
from html import unescape

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from analytics.fx.observables import NAMES, PREDICTED
from connectors.errors import InputError
from connectors.simulator.fx import simulate
from corrwatch.archive import Archive
from corrwatch.cli import app

FIRST = date(2023, 2, 1)


def corrwatch(folder, *words):
    environment = {"CORRWATCH_DATA_DIR": str(folder)}
    return CliRunner().invoke(app, list(map(str, words)), env=environment, catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An archive of seven simulated weeks of FX, marked as the demo marks its own."""
    folder = tmp_path_factory.mktemp("archive")
    days = [FIRST + timedelta(offset) for offset in range(49)]
    rows = map(simulate(days[0], days[-1]).rows, days)
    pq.write_table(pa.concat_tables(rows), folder / "bars.parquet")
    assert corrwatch(folder, "backfill", "fx", folder / "bars.parquet").exit_code == 0
    with Archive(folder, writable=True) as archive:
        archive.memos("service").put("demo", (0, 0))
    return folder


def as_json(folder, *options):
    return json.loads(
        corrwatch(folder, "report", "fx", "--json", *options).stdout, parse_constant=pytest.fail
    )


def test_the_dates_bound_the_analysis_inclusively(folder):
    # The weekdays from 6 February to 17 March, less Washington's Birthday.
    assert as_json(folder, "--from", "2023-02-06", "--to", "2023-03-17")["days"] == 29


def test_set_changes_the_report_beside_a_writer_and_leaves_the_archive_alone(folder):
    def stored():
        return [(folder / name).read_bytes() for name in ("archive.sqlite3", "archive.sqlite3-wal")]

    with Archive(folder, writable=True):
        before = stored()
        usual, coarse = as_json(folder), as_json(folder, "--set", "bar_minutes=15")
        assert stored() == before
    assert usual["mean_normalised_error"] != coarse["mean_normalised_error"]
    assert usual["simulated"] is True


def test_the_file_says_how_it_was_made(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = corrwatch(folder, "report", "fx", "--to", "2023-03-20", "--set", "bar_minutes=10")
    assert result.stdout == ""
    html = (tmp_path / "corrwatch-report-fx.html").read_text(encoding="utf-8")
    assert "with: corrwatch report fx --to 2023-03-20 --set bar_minutes=10" in html
    assert "Simulated data" in html


def test_the_footers_command_can_be_pasted(folder, tmp_path):
    (events := tmp_path / "my events.csv").write_text("date\n2023-02-07\n")
    change = "observables=ij,ik,jk ij,ij,ij"
    corrwatch(folder, "report", "fx", "--events", events, "--set", change, "-o", tmp_path / "r.html")
    [command] = re.findall(
        "with: (corrwatch report.*)</p>", (tmp_path / "r.html").read_text(encoding="utf-8")
    )
    assert shlex.split(unescape(command))[3:] == ["--events", events.name, "--set", change]


def test_a_short_history_says_what_it_cannot_show(folder, tmp_path):
    (events := tmp_path / "events.csv").write_text(
        "date,currency\n2023-02-02,US\n2023-02-09,US Dollar\n2023-02-16,USD\n2023-02-17,Atlantis\n"
    )
    result = corrwatch(folder, "report", "fx", "--events", events, "-o", tmp_path / "r.html")
    for words in (
        "fx_anomaly lacked the history to be armed",
        "1 of the calendar's 4 events are ignored, since they name no known currency or country: ATLANTIS.",
        "The calendar is silent around 18 of the 34 days, the first 2023-02-24",
    ):
        assert words in result.stderr
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "The smallest test takes 50 such days, and there are 16." in html
    assert '<h3>Correlation anomaly</h3><p class="empty">No day in this range has a value.' in html
    assert as_json(folder, "--events", events)["news_share"] == 3 / 16


def test_days_that_would_all_be_equally_far_apart_are_refused(folder):
    observables = " ".join(np.array(NAMES)[PREDICTED][:24])
    with pytest.raises(InputError, match="24 observables need 32 complete days, and there are 25"):
        as_json(folder, "--to", "2023-03-08", "--set", f"observables={observables}")


def test_pairs_that_came_late_are_named(folder, tmp_path):
    rows = pq.read_table(folder / "bars.parquet").to_pandas()
    late = sorted(set(rows["pair"]))[:2]
    rows[~rows["pair"].isin(late) | (rows["time"] >= "2023-03-01")].to_parquet(tmp_path / "bars.parquet")
    corrwatch(tmp_path, "backfill", "fx", tmp_path / "bars.parquet")
    found = as_json(tmp_path)
    assert found["pairs_left_out"] == late
    assert re.search(
        f"^2 of the .*: {', '.join(late)}. For .* --from 2023-03-01 --to 2023-03-21", found["caveats"][0]
    )


def test_a_pruned_archive_is_said_to_be(folder, tmp_path, monkeypatch):
    usual = as_json(folder)["caveats"]
    monkeypatch.setenv("CORRWATCH_FX__KEEP_FACTS_DAYS", "35")
    assert corrwatch(tmp_path, "backfill", "fx", folder / "bars.parquet").exit_code == 0
    [caveat] = set(as_json(tmp_path)["caveats"]).difference(usual)
    assert "knows nothing before 2023-02-14" in caveat
    result = corrwatch(tmp_path, "report", "fx", "--output", tmp_path / "report.html")
    assert caveat in result.stderr
    assert "knows nothing before" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fx --prices p.csv", "--prices goes with the xrp report, not with fx."),
        ("xrp --wallets w.txt --panel paper", "give one of them"),
        ("fx --from 2023-03-02 --to 2023-03-01", "--from 2023-03-02 is after --to 2023-03-01."),
        ("fx --output nowhere/r.html", "there is no folder nowhere"),
        ("fx --json --output .", "Is a directory"),
        ("fx --set bar_minute=15", "Did you mean bar_minutes?"),
        ("fx --set timezone=Asia/Tokyo", "--set timezone: it acts while rows are read"),
        ("fx --events missing.csv", "missing.csv"),
        (
            "fx --from 2030-01-01",
            "no data from 2030-01-01 to its end. This market's days run from 2023-02-01",
        ),
        ("fx --from 2023-03-13", "needs 20 complete days"),
        ("xrp", "no finished day of this market"),
    ],
)
def test_a_mistake_gets_one_line(folder, words, message):
    with pytest.raises(InputError, match=re.escape(message)):
        corrwatch(folder, "report", *words.split())
