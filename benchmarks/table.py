"""Rows, saved as they come and shown as Markdown."""

import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import msgspec
from threadpoolctl import threadpool_limits

from benchmarks.harness import Comparison
from corrwatch.tuning import tune_process

_HEAD = (
    "| Work | Baseline | Ours | Baseline's | Ratio | Target | Notes |",
    "|---|---|--:|--:|--:|---|---|",
)


def save_rows(module: str, sizes: dict[str, int], file: Path) -> None:
    tune_process()  # As each command does. Baselines in this process get the same.
    rows, comparisons = [], import_module(f"benchmarks.{module}").rows(**sizes)
    # One thread does the most with a CPU-second, so it is the best setting of every numerical baseline.
    with threadpool_limits(1):
        for row in comparisons:
            rows.append(row)
            file.write_bytes(msgspec.json.encode(rows, enc_hook=float))
            print(_line(row), file=sys.stderr, flush=True)


def table(rows: Iterable[Comparison]) -> str:
    return "\n".join([*_HEAD, *map(_line, rows)])


def _line(row: Comparison) -> str:
    verdict = (
        "" if row.target is None else f"{row.target:,g}× {'met' if row.ratio >= row.target else '**missed**'}"
    )
    costs = (f"{figure(cost)} {row.unit}" for cost in (row.ours, row.theirs))
    return f"| {' | '.join([row.work, row.baseline, *costs, f'{figure(row.ratio)}×', verdict, row.note])} |"


def figure(number: float) -> str:
    """To three digits, and with no exponent for a large one."""
    return f"{float(f'{number:.3g}'):,g}"
