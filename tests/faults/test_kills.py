"""kill -9, of the service and of its pool."""

import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

from corrwatch.archive import Archive
from tests.faults.scene import is_alive, kill, parts_of, pool_of
from tests.support.servers import wait_until
from tests.support.simulated import results, rows_of

FACTS = "corrwatch.archive.facts:FactStore.add"
OFFSETS = "corrwatch.archive.intake:IntakeLog.save_positions"
COMMITTED = "connectors.kafka.group:GroupOffsets.copy"
DECODED = "flows.ingest.fact_writer:FactWriter.add"
CLAIMED = "corrwatch.archive.worklist:Worklist.claim"
RECORD = "corrwatch.archive.records:RecordStore.put"
RELEASED = "corrwatch.archive.worklist:Worklist.release"
IN_POOL = "flows.service.pool:ProcessPool._submit"
CACHED = "corrwatch.archive.cache:Cache.put"

# Each moment, with the most calls that are sure to come after one more part of the rows.
INGEST = {DECODED: 1, FACTS: 8, OFFSETS: 1, COMMITTED: 2}
MEASURE = {CLAIMED: 8, RECORD: 8, RELEASED: 8}


def die(corrwatch, moment, call, *arguments):
    """Run until the moment comes, and see that no child outlives it."""
    command = [sys.executable, Path(__file__).with_name("doomed.py"), moment, str(call), *arguments]
    process = psutil.Popen(
        command, env=corrwatch.environment, cwd=corrwatch.folder, stdout=subprocess.DEVNULL
    )
    children = set()

    def has_ended():
        with suppress(psutil.NoSuchProcess):
            children.update(process.children())
        return process.poll() is not None

    try:
        wait_until(has_ended, 120, f"call {call} of {moment}", interval=0.05)
        assert process.returncode == -signal.SIGKILL
    finally:
        if process.poll() is None:
            process.kill()
    wait_until(lambda: not any(map(is_alive, children)), 30, "the children to end")


def test_kills_then_an_idle_run_then_a_restart(scene, reference):
    """The sequence after which Bytewax's own recovery counts rows twice."""
    scene = scene("fx")
    for part, moment in zip(parts_of("fx", 3), [(FACTS, 5), (OFFSETS, 1), (RECORD, 20)], strict=True):
        scene.send("fx", part)
        die(scene.corrwatch, *moment, "run", "fx")
    with scene.run() as service:
        scene.settle(service)
        idle_until = time.time() + 1
        service.wait_for(lambda: service.value("watermark_timestamp_seconds") > idle_until, "idle time")
        kill(service)
    with scene.run() as service:
        scene.settle(service)
    scene.assert_undisturbed(reference)


def test_a_pool_process_is_replaced_and_never_outlives_the_service(scene, reference):
    scene = scene("xrp")
    scene.send("xrp", rows_of("xrp"))
    with scene.run() as service:
        [first] = service.wait_for(lambda: pool_of(service), "a pool process")
        first.kill()
        scene.settle(service)
        assert "A pool process died" in service.log
        assert pool_of(service)
        kill(service)
    scene.assert_undisturbed(reference)


@pytest.mark.slow
@pytest.mark.parametrize(("market", "kills"), [("fx", 10), ("equity", 8), ("xrp", 8)])
def test_seeded_kills_in_ingest_commit_and_measuring(market, kills, scene, reference):
    scene, chance, moments = scene(market), random.Random(market), INGEST | MEASURE
    turns = chance.sample(list(moments), len(moments)) * 2
    for part, moment in zip(parts_of(market, kills), turns, strict=False):
        scene.send(market, part)
        die(scene.corrwatch, moment, chance.randint(1, moments[moment]), "run", market)
    with scene.run() as service:
        scene.settle(service)
    scene.assert_undisturbed(reference)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("market", "moments"),
    [("equity", [IN_POOL, CACHED, IN_POOL, IN_POOL, CACHED]), ("xrp", [IN_POOL, CACHED] * 3)],
    ids=["refit", "embedding"],
)
def test_seeded_kills_around_the_pool(market, moments, scene, reference):
    scene, chance = scene(market), random.Random(market)
    scene.send(market, rows_of(market))
    for moment in moments:
        die(scene.corrwatch, moment, chance.randint(1, 4) if market == "xrp" else 1, "run", market)
    with scene.run() as service:
        scene.settle(service)
    scene.assert_undisturbed(reference)


@pytest.mark.slow
def test_kills_by_the_clock_with_all_markets_and_two_workers(scene, reference):
    scene, chance = scene("xrp", "fx", "equity"), random.Random(6)
    for parts in zip(*(parts_of(market, 7) for market in scene.topics), strict=True):
        with scene.run("--workers", 2) as service:
            service.wait_for(lambda: service.value("broker_up"), "the broker")
            for market, part in zip(scene.topics, parts, strict=True):
                scene.send(market, part)
            time.sleep(chance.uniform(0, 3))
            kill(service)
    with scene.run() as service:
        scene.settle(service)
    scene.assert_undisturbed(reference)


@pytest.mark.parametrize(
    ("market", "moments"),
    [
        ("fx", [FACTS]),
        pytest.param("equity", [FACTS, RECORD, CACHED], marks=pytest.mark.slow),
        pytest.param("xrp", [FACTS, IN_POOL, CLAIMED], marks=pytest.mark.slow),
    ],
)
def test_a_killed_backfill_stores_all_or_nothing_and_can_be_run_again(market, moments, scene, reference):
    scene, chance = scene(market), random.Random(market)
    pq.write_table(rows_of(market), scene.corrwatch.folder / "rows.parquet")
    for moment in moments:
        call = 1 if moment in (IN_POOL, CACHED) else chance.randint(2, 100)
        die(scene.corrwatch, moment, call, "backfill", market, "rows.parquet")
        with Archive(scene.data_dir) as archive:
            assert bool(archive.market(market).facts.days()) == (moment != FACTS)
    scene.corrwatch("backfill", market, "rows.parquet")
    assert results(scene.data_dir, market) == results(reference(market), market)
