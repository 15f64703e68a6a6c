"""The commands as a user runs them: beside a running service, without one, and killed."""

import signal
import socket
import subprocess
import sys
import time

import pytest

from corrwatch.archive import Archive
from tests.faults.scene import Scene
from tests.support.closes import CLOSES, DATES, DAYS, Stocks, linked, mistyped
from tests.support.product import Corrwatch
from tests.support.servers import ROOT, free_port, wait_until

DOOMED = ROOT / "tests/faults/doomed.py"


@pytest.fixture
def wrong(stocks):
    """Other values, another symbol and later dates, for an archive that holds the first 25 sessions."""
    stocks.load(CLOSES[:25])
    return stocks.write(mistyped(5, 12).rename(columns={"BBB": "OOPS"}))


@pytest.fixture
def corrwatch(stocks):
    """No broker answers, which must not matter to any of these commands."""
    return Corrwatch(stocks.folder, kafka__brokers=f"127.0.0.1:{free_port()}", pool_processes=1)


def doomed(corrwatch, function, *arguments):
    command = [sys.executable, DOOMED, function, "1", *arguments]
    return subprocess.Popen(command, env=corrwatch.environment, cwd=corrwatch.folder)


def leftovers(stocks):
    with Archive(stocks.settings.data_dir) as archive:
        unfinished = archive.database.value("SELECT count(*) FROM changes WHERE made_at IS NULL")
    return unfinished + len(list((stocks.settings.data_dir / "inbox").iterdir()))


def test_a_wrong_file_is_loaded_into_a_running_service_and_undone(stocks, wrong, broker, topic):
    scene = Scene(stocks.folder, broker, {"equity": topic()})
    corrwatch, before = scene.corrwatch, stocks.state()
    with scene.run() as service:
        service.wait_for(service.samples, "the listener")
        reading = service.value("equity_mean_correlation")
        said = corrwatch("backfill", "equity", wrong, "--dry-run").stdout
        assert "2 stored values would be changed, 45 added, 0 removed." in said
        assert stocks.state() == before

        said = corrwatch("backfill", "equity", wrong).stdout
        assert "2 stored values changed, 45 added" in said and "`corrwatch undo 2`" in said
        assert f"The latest reading is of {DATES[-1]}" in said
        assert service.value("equity_mean_correlation") != reading

        corrwatch("undo", 2)
        assert stocks.state() == before
        assert service.value("equity_mean_correlation") == reading

        corrwatch("rename", "equity", "FB", "META")
        assert "undone already" in scene.refusal("undo", 2)
        scene.send("equity", linked(CLOSES.rename(columns={"FB": "META"}))[100:])
        service.wait_until_measured("equity", 240, time.time() - 60)
    fresh = Stocks(stocks.folder / "fresh")
    fresh.load(CLOSES.rename(columns={"FB": "META"}))
    assert stocks.state() == fresh.state()
    log = [(row["action"], row["removed"], bool(row["undone_at"])) for row in corrwatch.export("changes")]
    assert log == [("load", "0", False), ("load", "0", True), ("undo", "45", False), ("rename", "25", False)]
    assert not leftovers(stocks)


@pytest.mark.slow
def test_backfill_without_a_file_measures_a_new_watch_and_changes_no_fact(stocks, corrwatch):
    assert "There is no archive" in corrwatch("backfill", "equity", check=False).stderr
    stocks.load(CLOSES)
    (stocks.folder / "corrwatch.toml").write_text("[watches.twin]\nmarket = 'equity'")
    assert "`backfill equity` measures" in corrwatch("export", "twin", check=False).stderr
    assert "none is named" in corrwatch("backfill", "equity", "--dry-run", check=False).stderr
    with Archive(stocks.settings.data_dir, writable=True):
        assert "restart it" in corrwatch("backfill", "equity", check=False).stderr
    corrwatch("backfill", "equity")
    assert corrwatch.export("twin") == corrwatch.export("equity") != []
    assert len(corrwatch.export("Changes")) == 1
    assert not leftovers(stocks)


def test_a_lower_close_that_is_published_later_stands(stocks, broker, topic):
    scene = Scene(stocks.folder, broker, {"equity": topic()})
    scene.corrwatch("publish", "equity", stocks.write(mistyped(10, factor=10)))
    scene.corrwatch("publish", "equity", stocks.write(CLOSES.iloc[10:11, :1]))
    # These have no revision but their messages' timestamps.
    for close in (1017.51, 101.75):
        scene.send("equity", linked(CLOSES.iloc[-1:, 1:2] * 0 + close))
    with scene.run() as service:
        service.wait_until_measured("equity", 123, time.time() - 60)
    right, fresh = CLOSES.copy(), Stocks(stocks.folder / "fresh")
    right.iloc[-1, 1] = 101.75
    fresh.load(right)
    assert stocks.state()[0] == fresh.state()[0]
    assert (stocks.returns() == fresh.returns()).all()


def test_a_dry_run_makes_no_archive(stocks, corrwatch):
    said = corrwatch("backfill", "equity", stocks.write(CLOSES - 99), "--dry-run").stdout
    assert f"{(CLOSES > 99).sum().sum()} added" in said and "rejected: bad_price" in said
    assert not corrwatch.data_dir.exists()


def test_the_service_stores_a_load_for_a_market_that_it_does_not_run(stocks, wrong, corrwatch):
    with corrwatch.start("run", "fx") as service:
        service.wait_for(service.samples, "the listener")
        assert "does not run equity" in corrwatch("backfill", "equity", wrong).stdout
    said = corrwatch("remove", "equity", "--symbol", "OOPS", "--symbol", "FB", "--to", DATES[9]).stdout
    assert "20 removed" in said and f"The latest reading is of {DATES[-1]}" in said


@pytest.mark.parametrize(
    "moment", ["corrwatch.archive.changes:ChangeLog.begin", "corrwatch.archive.changes:ChangeLog.make"]
)
def test_a_killed_command_leaves_the_archive_as_it_was(stocks, wrong, corrwatch, moment):
    before = stocks.state()
    assert doomed(corrwatch, moment, "backfill", "equity", "--replace", wrong).wait() == -signal.SIGKILL
    assert stocks.state() == before
    assert leftovers(stocks)
    stocks.remove(first=DAYS[20])
    assert not leftovers(stocks)
    assert list(stocks.state()[0]) == DAYS[:20]


@pytest.mark.parametrize("moment", ["corrwatch.archive.changes:ChangeLog.make", "flows.changes.inbox.make"])
def test_the_command_finishes_what_a_killed_service_began(stocks, wrong, corrwatch, moment):
    service = doomed(corrwatch, moment, "run", "equity")
    try:
        wait_until(lambda: is_listening(corrwatch), 60, "the listener")
        assert f"The latest reading is of {DATES[-1]}" in corrwatch("backfill", "equity", wrong).stdout
        assert service.wait(10) == -signal.SIGKILL
    finally:
        service.kill()
    assert [row["added"] for row in corrwatch.export("changes")] == ["100", "45"]
    assert not leftovers(stocks)


def is_listening(corrwatch):
    host, port = corrwatch.settings["listen"].split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def test_the_service_finishes_what_a_killed_command_handed_over(stocks, wrong, corrwatch):
    with Archive(stocks.settings.data_dir, writable=True):
        assert (
            doomed(corrwatch, "flows.changes.inbox:Submission.submit", "backfill", "equity", wrong).wait() < 0
        )
    with corrwatch.start("run", "equity") as service:
        service.wait_for(lambda: len(stocks.state()[1]) == 30 and not leftovers(stocks), "the readings", 60)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_publish_that_is_stopped_while_it_waits_says_that_nothing_was_sent(stocks, corrwatch, number):
    with corrwatch.start("publish", "equity", stocks.write(CLOSES)) as publish:
        publish.wait_for(lambda: "Waiting for" in publish.log, "the wait for Kafka")
        assert publish.stop(number) == 130
    assert "Nothing was sent" in publish.log and " used" not in publish.log
