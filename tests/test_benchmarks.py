"""The benchmarks' own machinery. `make bench` runs them."""

import inspect
from importlib import import_module

import pytest

from benchmarks import hurried
from benchmarks.__main__ import QUICK
from benchmarks.harness import Comparison, within
from benchmarks.table import table
from connectors.units import BAR
from corrwatch.clock import SECOND


@pytest.mark.parametrize("name", QUICK)
def test_each_module_takes_its_quick_sizes(name):
    assert QUICK[name].keys() <= inspect.signature(import_module(f"benchmarks.{name}").rows).parameters.keys()


def test_the_table_says_which_targets_are_missed():
    rows = [
        Comparison("A", "numpy", 0.002, 2.469, target=1000),
        Comparison("B", "numpy", 2, 1, target=None, note="why"),
        within(2, "C", 2.001, "s"),
    ]
    assert table(rows).splitlines()[2:] == [
        "| A | numpy | 0.002 CPU s | 2.47 CPU s | 1,230× | 1,000× met |  |",
        "| B | numpy | 2 CPU s | 1 CPU s | 0.5× |  | why |",
        "| C | the limit | 2 s | 2 s | 1× | 1× **missed** |  |",
    ]


def test_the_hurried_clock_shortens_nothing_after_a_bars_end(monkeypatch):
    clock, end = hurried.Clock(origin=1000 * SECOND, start=50 * BAR), 53 * BAR
    for elapsed in (0, SECOND, 2 * SECOND - 1):
        monkeypatch.setattr(hurried, "_real_time", lambda elapsed=elapsed: clock.really(end) + elapsed)
        assert clock.now() == end + elapsed
    monkeypatch.setattr(hurried, "_real_time", lambda: clock.really(end) - 1)
    assert end - BAR < clock.now() < end
