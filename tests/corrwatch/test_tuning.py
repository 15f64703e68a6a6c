"""Each test has a process of its own, since the settings are a whole process's."""

import platform
import subprocess
import sys

import pytest

from tests.support.servers import ROOT

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the heap is tuned only in glibc")

START = """
import threading, time, psutil
from corrwatch import tuning
tuning.tune_process()
def resident(): return psutil.Process().memory_info().rss / 1e6
"""


def printed(program):
    return float(subprocess.check_output([sys.executable, "-c", START + program], cwd=ROOT))


def test_threads_that_take_turns_at_20_mb_keep_it_once():
    program = """
turn, all_done = threading.Lock(), threading.Barrier(9)
def work():
    with turn:
        b"x" * 20_000_000
    all_done.wait()
before = resident()
for _ in range(8):
    threading.Thread(target=work).start()
all_done.wait()
print(resident() - before)
"""
    assert printed(program) < 40


def test_the_collector_stops_looking_through_the_libraries_but_not_through_later_objects():
    program = """
import gc, weakref
import scipy.stats
tuning.release_memory()
looked_through = len(gc.get_objects())
class Page: pass
page = Page()
page.macro, alive = page, weakref.ref(page)
del page
tuning.release_memory()
assert alive() is None
print(looked_through)
"""
    assert printed(program) < 1000


def test_a_peak_in_a_cycle_is_handed_back_though_a_later_block_stays():
    program = """
before, stop = resident(), threading.Event()
peak = [b"x" * 1_000_000 for _ in range(200)]
stays = peak.pop()
peak.append(peak)
del peak
tuning._RELEASE_EVERY = 0
threading.Timer(0.3, stop.set).start()
tuning.keep_releasing_memory(stop)
print(resident() - before)
"""
    assert printed(program) < 20
