"""The pool on a real scheduler and real workers, on loopback."""

import math
import os
import pickle
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from connectors.errors import InputError
from flows.engine import Stopped
from flows.service.checkup import Problem, findings
from flows.service.pool import open_dask_pool, open_pool
from flows.service.pool_worker import OtherTermsError, perform, terms
from tests.support.dask_jobs import held, meet, threads_of_libraries
from tests.support.dask_servers import Scheduler, Worker
from tests.support.servers import ROOT, free_port, wait_until
from tests.support.simulated import settings_for


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A scheduler with one worker of two threads, which tests share."""
    folder = tmp_path_factory.mktemp("dask")
    with Scheduler(folder) as scheduler, Worker(folder, scheduler, OPENBLAS_NUM_THREADS="2"):
        yield scheduler


@pytest.fixture
def pool_on(servers):
    """`pool_on(scheduler, workers)` is a pool, once it has seen that many."""

    def connect(scheduler, workers=1, stop=None):
        pool = servers(open_dask_pool(scheduler.address, stop or threading.Event()))
        wait_until(lambda: len(pool.workers().threads) + len(pool.workers().left_out) == workers)
        return pool

    return connect


def on_dask(folder, address):
    """What `check` says of Dask."""
    said = findings(settings_for(folder, pool_address=address))
    return next(line for line in said if "Dask" in line or "dask" in line or "worker" in line)


def test_results_come_in_order_and_a_job_s_exception_is_raised_here(running, pool_on):
    pool = pool_on(running)
    assert list(pool.map(math.factorial, range(7))) == [1, 1, 2, 6, 24, 120, 720]
    with pytest.raises(ValueError, match="negative"):
        list(pool.map(math.factorial, [-1]))
    with pytest.raises(FileNotFoundError):
        list(pool.map(Path.read_text, [Path("absent")]))


def test_every_thread_gets_a_job_and_its_libraries_get_one_thread(running, pool_on, tmp_path):
    pool = pool_on(running)
    assert len(set(pool.map(meet, [(tmp_path, 2)] * 2))) == 2
    assert list(pool.map(threads_of_libraries, range(4))) == [{1}] * 4


def test_the_pool_listens_nowhere_and_a_stop_does_not_wait_for_the_job(running, pool_on, tmp_path):
    def listening():
        return {one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"}

    before, stop = listening(), threading.Event()
    pool = pool_on(running, stop=stop)
    assert listening() <= before
    threading.Timer(0.3, stop.set).start()
    with pytest.raises(Stopped):
        list(pool.map(held, [tmp_path]))
    (tmp_path / "go").touch()


def test_workers_that_could_give_other_results_are_named_and_get_no_job(running, pool_on, tmp_path):
    other = tmp_path / "site" / "gensim-4.0.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Name: gensim\nVersion: 4.0\n")
    for package in ("analytics", "connectors", "corrwatch", "flows"):
        shutil.copytree(ROOT / package, tmp_path / "edited" / package)
    (tmp_path / "edited/analytics/arrays.py").write_text("")
    (tmp_path / "without").mkdir()
    (tmp_path / "without/flows.py").touch()
    with (
        Worker(tmp_path, running, PYTHONPATH=f"{ROOT}:{other.parent}"),
        Worker(tmp_path, running, PYTHONPATH=str(tmp_path / "edited")),
        Worker(tmp_path, running, OPENBLAS_CORETYPE="Nehalem"),
        Worker(tmp_path, running, PYTHONPATH=str(tmp_path / "without")),
    ):
        pool = pool_on(running, 5)
        said = " ".join(pool.workers().left_out.values())
        assert "fails with ModuleNotFoundError" in said
        for difference in ("gensim is 4.0, and here it is", "source of corrwatch is", "processor is"):
            assert f"is left out, since its {difference}" in said
        assert len(set(pool.map(os.readlink, ["/proc/self"] * 12))) == 1


@pytest.mark.slow
def test_an_unfit_worker_at_a_fit_one_s_address_does_no_job(servers, pool_on, tmp_path, monkeypatch):
    monkeypatch.setattr("flows.service.dask_pool._LOOK_EVERY", 15)
    scheduler, port = servers(Scheduler(tmp_path)), ("--worker-port", free_port())
    with Worker(tmp_path, scheduler, *port):
        pool = pool_on(scheduler)
    servers(Worker(tmp_path, scheduler, *port, OPENBLAS_CORETYPE="Nehalem"))
    with pytest.raises(InputError, match="no worker that fits"):
        list(pool.map(abs, [-1]))


def test_a_job_itself_refuses_a_worker_on_other_terms():
    with pytest.raises(OtherTermsError):
        perform(terms() | {"numpy": "1.0"}, pickle.dumps((abs, -1)))


def test_a_job_outlives_its_scheduler_and_an_outage_is_named(servers, pool_on, tmp_path, monkeypatch):
    scheduler = servers(Scheduler(tmp_path))
    problem = on_dask(tmp_path, scheduler.address)
    assert isinstance(problem, Problem) and "has no workers" in problem
    pool = pool_on(scheduler, 0)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="has no workers"):
        patch.setitem(open_pool.__globals__, "PATIENCE_SECONDS", 0.2)
        list(pool.map(abs, [-1]))

    monkeypatch.setitem(open_pool.__globals__, "PATIENCE_SECONDS", 120)
    worker = servers(Worker(tmp_path, scheduler))
    with ThreadPoolExecutor(1) as threads:
        results = threads.submit(list, pool.map(held, [tmp_path]))
        wait_until((tmp_path / "begun").exists)
        scheduler.restart()
        worker.restart()
        (tmp_path / "go").touch()
        assert results.result(120) == [worker.process.pid]
    assert pool.outage() == (0, None)


@pytest.mark.slow
def test_a_job_that_kills_every_worker_is_a_clear_stop(servers, pool_on, tmp_path):
    scheduler = servers(Scheduler(tmp_path))
    servers(Worker(tmp_path, scheduler, "--nanny"))
    with pytest.raises(InputError, match="keeps getting lost"):
        list(pool_on(scheduler).map(os._exit, [1]))


def test_check_names_a_scheduler_that_is_away(tmp_path, monkeypatch):
    monkeypatch.setattr("flows.service.dask_pool._CONNECT_SECONDS", 0.5)
    problem = on_dask(tmp_path, f"127.0.0.1:{free_port()}")
    assert isinstance(problem, Problem) and "cannot be reached" in problem


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "flows.service.dask_pool", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "constraints.txt '.[dask]'" in on_dask(tmp_path, "tcp://127.0.0.1:1")


@pytest.mark.parametrize("address", ["scheduler", "http://host:8787", "tls://user:word@host:8786"])
def test_an_address_of_another_shape_is_refused(address, tmp_path):
    with pytest.raises(InputError, match="tls://host:port"):
        settings_for(tmp_path, pool_address=address)
