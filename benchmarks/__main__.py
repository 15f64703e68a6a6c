"""`python -m benchmarks [NAME...]`: time corrwatch beside its baselines, and print the table."""

import compileall
import multiprocessing
import re
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from benchmarks.harness import CACHE, ROOT, Comparison
from benchmarks.table import save_rows, table

QUICK: dict[str, dict[str, int]] = {
    "ingest": {"messages": 200_000},
    "live": {"bars": 5, "idle_seconds": 10},
    "files": {"ticks": 2_000_000},
    "fx": {},
    "equity": {"symbols": 100, "sessions": 600},
    "xrp": {"shrink": 20},
    "decades": {"years": 5, "symbols": 60},
    "growth": {"times_usual": 2},
}
"""The modules, in the table's order, each with the arguments of its `rows` for a quick run."""

PAGE = ROOT / "docs" / "performance.md"

Name = StrEnum("Name", list(QUICK))


def main(
    names: Annotated[list[Name] | None, typer.Argument(help="\\[default: all]")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Small inputs, which only show that it works.")
    ] = False,
    saved: Annotated[bool, typer.Option("--saved", help="Run nothing, and use the saved rows.")] = False,
    write: Annotated[bool, typer.Option("--write", help="Put the table into docs/performance.md.")] = False,
) -> None:
    """Run these modules, and print their rows together with those saved from the others' last runs."""
    for package in ("analytics", "connectors", "corrwatch", "flows"):
        compileall.compile_dir(ROOT / package, quiet=1)  # As installing it does for every baseline.
    folder = CACHE / "benchmarks" / ("quick" if quick else "full")
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: folder / f"{name}.json" for name in QUICK}
    chosen = [] if saved else list(map(str, names or QUICK))
    failed = [name for name in chosen if not _run_apart(name, QUICK[name] if quick else {}, files[name])]

    found = (file.read_bytes() for file in files.values() if file.exists())
    text = table(row for rows in found for row in msgspec.json.decode(rows, type=list[Comparison]))
    print(text)
    if failed:
        sys.exit(f"These failed, and their rows are incomplete: {', '.join(failed)}")
    if write:
        before, after = re.split(r"(?s)(?<=<!-- table -->\n).*(?=<!-- end of table -->)", PAGE.read_text())
        PAGE.write_text(f"{before}{text}\n{after}")


def _run_apart(name: str, sizes: dict[str, int], file: Path) -> bool:
    """In a fresh process, so that no module inherits another's heap or caches. False if it fails."""
    started = time.monotonic()
    file.unlink(missing_ok=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        failure = process.submit(save_rows, name, sizes, file).exception()
    if failure:
        traceback.print_exception(failure)
    print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return not failure


if __name__ == "__main__":
    typer.run(main)
