import math
import os
import platform
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from threadpoolctl import threadpool_info

from connectors.errors import InputError
from flows.engine import Stopped
from flows.service.pool import Pool, ProcessPool
from tests.support.servers import wait_until


def test_results_come_in_order_and_a_job_s_exception_is_raised_here():
    with ProcessPool(2, threading.Event()) as pool:
        assert list(pool.map(math.factorial, range(7))) == [1, 1, 2, 6, 24, 120, 720]
        with pytest.raises(ValueError, match="negative"):
            list(pool.map(math.factorial, [-1]))


def test_jobs_are_taken_as_needed_and_go_on_behind_a_slow_one(tmp_path):
    def work(number):
        (tmp_path / str(number)).touch()
        if number == 0:
            wait_until((tmp_path / "3").exists, 30)
        return number

    taken = []
    with ProcessPool(2, threading.Event()) as pool:
        for number in pool.map(work, (taken.append(job) or job for job in range(20))):
            assert len(taken) <= number + 4
    assert number == 19


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's heap is handed back")
def test_a_process_that_waits_does_not_keep_its_last_job_s_memory():
    def work(megabytes):
        peak = [b"x" * 100_000 for _ in range(10 * megabytes)]
        peak.append(peak)
        return os.getpid()

    with ProcessPool(1, threading.Event()) as pool:
        before, after = (
            psutil.Process(*pool.map(work, [megabytes])).memory_info().rss / 1e6 for megabytes in (0, 200)
        )
    assert after - before < 70  # Up to 60 MiB of free heap stays, for the next job.


def test_a_job_s_libraries_have_one_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with ProcessPool(1, threading.Event()) as pool:
        [libraries] = pool.map(lambda _: threadpool_info(), [None])
    assert {one["num_threads"] for one in libraries} == {1}


@pytest.mark.slow
def test_a_job_that_kills_every_process_is_a_clear_stop():
    with ProcessPool(1, threading.Event()) as pool, pytest.raises(InputError, match="died 4 times"):
        list(pool.map(os._exit, [1]))


def test_a_stop_does_not_wait_for_the_job():
    stop = threading.Event()
    threading.Timer(0.3, stop.set).start()
    with ProcessPool(1, stop) as pool, pytest.raises(Stopped):
        list(pool.map(time.sleep, [3600]))


def test_a_stop_is_heeded_though_jobs_keep_finishing():
    class Quick(Pool):
        """Like Dask's, it takes jobs after a stop."""

        def close(self): ...

        def _width(self):
            return 1

        def _begin(self, work, job):
            return threads.submit(work, job)

    stop = threading.Event()
    results = Quick(stop).map(time.sleep, [0.01] * 50)
    with ThreadPoolExecutor(1) as threads:
        next(results)
        stop.set()
        with pytest.raises(Stopped):
            list(results)


def test_a_process_is_niced_ignores_ctrl_c_ends_when_idle_and_comes_back(monkeypatch):
    def who(_):
        signal.raise_signal(signal.SIGINT)
        return os.getpid(), os.nice(0)

    monkeypatch.setitem(ProcessPool.__init__.__globals__, "_IDLE_SECONDS", 0.3)
    with ProcessPool(1, threading.Event()) as pool:
        [(first, niceness)] = pool.map(who, [None])
        assert niceness == min(os.nice(0) + 5, 19)
        wait_until(lambda: not psutil.pid_exists(first), what="the idle process to end")
        [(second, _)] = pool.map(who, [None])
        assert second != first


def test_a_process_that_dies_while_it_hands_over_a_large_result_is_replaced(tmp_path):
    def die_in_the_first_long_write(mark):
        def watch():
            process = psutil.Process()
            before = process.io_counters().write_count
            while process.io_counters().write_count == before:
                pass
            process.kill()

        if not mark.exists():
            mark.touch()
            tempfile.tempdir = str(mark.parent)
            threading.Thread(target=watch).start()
        return bytes(50_000_000)

    with ProcessPool(1, threading.Event()) as pool:
        assert [len(result) for result in pool.map(die_in_the_first_long_write, [tmp_path / "x"])] == [5e7]
