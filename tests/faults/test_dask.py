"""Embeddings and refits on Dask, through the commands."""

import signal
import time

import pyarrow.parquet as pq
import pytest

from tests.faults.scene import pool_of
from tests.support.dask_servers import Scheduler, Worker, tls_environment
from tests.support.product import Corrwatch
from tests.support.simulated import QUICK_ENVIRONMENT, results, rows_of

DIES_IN_ITS_SECOND_EMBEDDING = """
from tests.faults.doomed import doom
doom("gensim.models:Word2Vec.train", 2)
"""


def test_the_same_readings_from_two_hosts_over_tls_of_which_one_is_killed(
    network, servers, reference, tmp_path, monkeypatch
):
    hosts, bridge = network
    for name, value in tls_environment(tmp_path, bridge).items():
        monkeypatch.setenv(name, value)
    scheduler = servers(Scheduler(tmp_path, bridge, "tls"))
    doomed, survivor = (
        servers(Worker(tmp_path, scheduler, *options, host=host, prefix=("ip", "netns", "exec", name)))
        for (name, host), options in zip(
            hosts.items(), [("--preload", DIES_IN_ITS_SECOND_EMBEDDING), ()], strict=True
        )
    )
    corrwatch = Corrwatch(tmp_path, pool_address=scheduler.address, **QUICK_ENVIRONMENT)
    for market in ("equity", "xrp"):
        pq.write_table(rows_of(market), tmp_path / f"{market}.parquet")
        corrwatch("backfill", market, f"{market}.parquet")
        assert results(corrwatch.data_dir, market) == results(reference(market), market)
    assert (doomed.process.poll(), survivor.process.poll()) == (-signal.SIGKILL, None)


@pytest.mark.slow
def test_without_its_scheduler_the_service_says_so_goes_on_and_mends_itself(
    scene, servers, reference, tmp_path
):
    scheduler = Scheduler(tmp_path)
    scene = scene("fx", "equity", pool_address=scheduler.address)
    for market in scene.topics:
        scene.send(market, rows_of(market))
    with scene.run() as service:
        service.wait_until_measured("fx", scene.sent["fx"], time.time() - 60)
        service.wait_for(lambda: service.value("alert_active", alert="pool_unavailable"), "the alert")
        service.wait_for(
            lambda: service.value("alert_active", alert="watch_blind", watch="equity"), "blindness"
        )
        assert (
            f"PROBLEM: The Dask scheduler at {scheduler.address}"
            in scene.corrwatch("check", check=False).stdout
        )

        servers(Worker(tmp_path, servers(scheduler)))
        scene.settle(service)
        assert not service.value("alert_active", alert="pool_unavailable")
        assert not pool_of(service)
        assert "runs 2 jobs at a time" in scene.corrwatch("check", check=False).stdout
    scene.assert_undisturbed(reference)
