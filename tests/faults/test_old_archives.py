"""Archives of each released format, which every later version must open. They are never made again.

`format-1` holds six simulated weeks of XRP, and three and five of FX and equities, under `SETTINGS`.
`format-1-pruned` is version 0.1.0's backup after a replay of simulated FX with
`keep_facts_days = 10`: readings without facts, and raised alerts that were still up.
"""

import lzma
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from analytics.xrp.embedding import DeepWalk
from corrwatch.archive import Archive
from corrwatch.archive.database import FILE_NAME
from corrwatch.archive.upkeep import verify
from flows.markets import KINDS, facts_of
from tests.support.product import Corrwatch
from tests.support.simulated import days_of, load, results, settings_for

SETTINGS = {
    "fx": {"min_baseline_days": 5, "observable_count": 2, "min_threshold_days": 2},
    "xrp": {"dimensions": 4},
}
EXPECTED = {"xrp": (5040, 2), "fx": (21600, 14), "equity": (6000, 6)}
"""Each market's rows and readings."""
KEPT = {
    "fx": ("pairs", "mean_correlation"),
    "equity": ("symbols", "eigenvalue_1"),
    "xrp": ("links", "regular_nodes"),
}
"""Values whose method has not changed since."""

every_archive = pytest.mark.parametrize("name", ["format-1", "format-1-pruned"])


def unpacked(name, folder):
    folder.mkdir(exist_ok=True)
    packed = Path(__file__).with_name(f"{name}.sqlite3.xz")
    (folder / FILE_NAME).write_bytes(lzma.decompress(packed.read_bytes()))
    return folder


def format_of(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def contents(folder):
    """All that a user stored."""
    with Archive(folder) as archive:
        verify(archive.database)
        found = {"alerts": archive.alerts.between(), "watches": archive.stored_watches()}
        for name, kind in KINDS.items():
            market, reduce = archive.market(name), facts_of(kind).reduce
            found[name] = (
                [market.facts.read(day, reduce).to_string(preview_cols=9) for day in market.facts.days()],
                *(market.facts.frozen_before(), market.intake.positions(), market.intake.tally().counts),
                archive.watch(name).records.readings(),
                archive.watch(name).worklist.waiting(),
            )
        return found


def values(folder, market):
    (header, *rows), _ = results(folder, market)
    return {(row[0], key): row[header.index(key)] for row in rows for key in KEPT[market]}


@every_archive
def test_it_reads_the_same_before_and_after_the_upgrade(name, tmp_path):
    before = contents(unpacked(name, tmp_path))
    assert format_of(tmp_path) == 1
    Archive(tmp_path, writable=True).close()
    assert format_of(tmp_path) == 2
    assert contents(tmp_path) == before


def test_an_upgraded_archive_has_the_tables_of_a_new_one(tmp_path):
    def layout(folder):
        with Archive(folder, writable=True) as archive:
            return archive.database.query(
                """SELECT s.name, c.* FROM sqlite_schema s, pragma_table_info(s.name) c
                UNION SELECT s.name, c.*, 0, 0, 0 FROM sqlite_schema s, pragma_index_info(s.name) c"""
            )

    assert layout(unpacked("format-1", tmp_path / "old")) == layout(tmp_path / "new")


@pytest.mark.parametrize("market", EXPECTED)
def test_its_facts_still_give_its_readings(market, tmp_path):
    stored = values(unpacked("format-1", tmp_path), market)
    with Archive(tmp_path) as archive:
        intake = archive.market(market).intake
        assert (intake.tally().total(), len(stored) / len(KEPT[market])) == EXPECTED[market]
        assert intake.positions()
    _, measured = load(market, days_of(market)[0][:0], settings_for(tmp_path, **SETTINGS))
    assert measured
    assert values(tmp_path, market) == pytest.approx(stored, rel=1e-5)


def test_the_released_learning_rate_still_gives_its_xrp_readings(tmp_path, monkeypatch):
    """It was made with two rounds, at the rate that now takes ten."""

    def rho():
        (header, *rows), _ = results(tmp_path, "xrp")
        return [row[header.index(key)] for row in rows for key in ("rho_1_1", "rho_2_1", "rho_ratio")]

    unpacked("format-1", tmp_path)
    stored = rho()
    monkeypatch.setattr(DeepWalk, "round_weight", 1)
    _, measured = load("xrp", days_of("xrp")[0][:0], settings_for(tmp_path, **SETTINGS))
    assert measured
    assert len(stored) == 6
    assert rho() == pytest.approx(stored, rel=1e-5)


def test_pruned_days_keep_their_readings_and_raised_alerts_stay_raised(tmp_path):
    def stored():
        with Archive(tmp_path) as archive:
            frozen = archive.watch("fx").records.readings(last=archive.market("fx").facts.frozen_before() - 1)
            raised = [
                (one.alert, one.status, one.raised_at) for one in archive.alerts.between() if one.raised_at
            ]
        return frozen, raised

    dates = values(unpacked("format-1-pruned", tmp_path), "fx").keys()
    frozen, raised = before = stored()
    assert len(frozen) > 50
    assert len(raised) >= 2
    load("fx", days_of("fx")[0][:0], settings_for(tmp_path, fx={"keep_facts_days": 10}))
    assert stored() == before
    assert values(tmp_path, "fx").keys() == dates


KILLED_UPGRADE = """
import os, sqlite3, sys
from itertools import count
from corrwatch.archive import Archive, formats

def upgrade(writer, found, upgrade=formats.upgrade, statements=count(1)):
    writer.set_trace_callback(lambda _: next(statements) == int(sys.argv[2]) and os._exit(9))
    upgrade(writer, found)

formats.upgrade = upgrade
Archive(sys.argv[1], writable=True).close()
"""


@pytest.mark.parametrize("step", [12, pytest.param(1, marks=pytest.mark.slow)])
def test_an_upgrade_survives_a_kill_before_any_statement(step, tmp_path):
    whole = contents(unpacked("format-1-pruned", tmp_path))
    fatal = 1
    while subprocess.run([sys.executable, "-c", KILLED_UPGRADE, tmp_path, str(fatal)]).returncode == 9:
        assert contents(tmp_path) == whole
        fatal += step
    assert fatal > 30
    assert format_of(tmp_path) == 2
    assert contents(tmp_path) == whole


def test_reading_commands_leave_format_1_as_it_is(tmp_path):
    corrwatch = Corrwatch(tmp_path)
    unpacked("format-1-pruned", corrwatch.data_dir)
    assert len(corrwatch.export("fx")) > 100
    assert {row["status"] for row in corrwatch.export("alerts")} == {"raised"}
    assert corrwatch.export("fx", "--facts")
    corrwatch("backup", "copy")
    assert format_of(corrwatch.data_dir) == 1


@pytest.mark.slow
def test_its_facts_lose_to_any_revision_and_come_back_with_undo(tmp_path):
    corrwatch = Corrwatch(tmp_path, pool_processes=1)
    unpacked("format-1", corrwatch.data_dir)
    before = corrwatch.export("equity", "--facts")
    row = next(row for row in before[len(before) // 2 :] if row["adj_close"])
    (tmp_path / "fix.csv").write_text(
        f"date,symbol,adj_close,revised\n{row['date']},{row['symbol']},1.5,1990-01-02"
    )
    assert "1 stored value would be changed" in corrwatch("backfill", "equity", "fix.csv", "--dry-run").stdout
    assert format_of(corrwatch.data_dir) == 1
    assert "1 stored value changed" in corrwatch("backfill", "equity", "fix.csv").stdout
    after = corrwatch.export("equity", "--facts")
    changed = [
        (new["adj_close"], new["previous_close"])
        for old, new in zip(before, after, strict=True)
        if old != new
    ]
    assert changed[0] == ("1.5", row["previous_close"])
    assert [float(previous) for _, previous in changed[1:]] == [pytest.approx(1.5)]
    corrwatch("undo", 1)
    assert corrwatch.export("equity", "--facts") == before
