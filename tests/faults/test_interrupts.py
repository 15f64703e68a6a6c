"""Ctrl-C, sent as a terminal sends it: to the whole process group."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pyarrow.parquet as pq
import pytest

from tests.support.product import COMMAND, Corrwatch, crashed
from tests.support.servers import free_port
from tests.support.simulated import QUICK_ENVIRONMENT, rows_of

COMMANDS = [
    "run",
    "check",
    "check --test-alert",
    "demo",
    "backfill xrp rows.parquet",
    "publish xrp rows.parquet",
    "feed xrpl",
    "export fx --facts",
    "report fx",
    "history . --watch --url http://{nobody}",
    "backup copy",
]


@pytest.mark.parametrize(
    ("command", "seconds"),
    [
        ("check", [2]),
        *(pytest.param(command, [0.12, 0.3, 0.7, 1.5, 3], marks=pytest.mark.slow) for command in COMMANDS),
    ],
)
def test_no_traceback_and_no_hang(command, seconds, loaded, tmp_path):
    """Nothing listens where the broker, the feed's server and Prometheus should be, so commands wait."""
    nobody = f"127.0.0.1:{free_port()}"
    corrwatch = Corrwatch(
        tmp_path, kafka__brokers=nobody, feeds__xrpl__servers=f"ws://{nobody}", **QUICK_ENVIRONMENT
    )
    loaded("fx")
    pq.write_table(rows_of("xrp"), tmp_path / "rows.parquet")
    for delay in seconds:
        process = psutil.Popen(
            [*COMMAND, *command.format(nobody=nobody).split()],
            env=corrwatch.environment,
            cwd=tmp_path,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
        )
        try:
            while process.cpu_times().user < 0.05:  # The interpreter itself is starting.
                time.sleep(0.01)
            time.sleep(delay)
            os.killpg(process.pid, signal.SIGINT)
            _, errors = process.communicate(timeout=40)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        assert not crashed(errors), f"after {delay} s: {errors}"
        assert "no setting" not in errors


def test_a_ctrl_c_that_lands_in_a_finalizer_is_not_lost():
    script = """
import signal, time, weakref
from corrwatch.cli import app, main

@app.command()
def wait():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
    time.sleep(60)

main()
"""
    done = subprocess.run([sys.executable, "-c", script, "wait"], capture_output=True, text=True, timeout=40)
    assert (done.returncode, crashed(done.stderr)) == (130, False)
