"""Each symbol's sector, from the user's file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from analytics.equity.sectors import Sectors
from connectors.decoding.equity import canonical_symbol
from connectors.errors import InputError
from connectors.files.tables import read_table

UNLISTED = "No sector"
# Sectors become metric labels, which must be few and short.
MAX_SECTORS, MAX_NAME = 200, 60

_COLUMNS = {"symbol": ["ticker"], "sector": ["gics_sector", "industry"]}


def read_sectors(path: Path | None) -> dict[str, str]:
    """A CSV or Parquet file with the columns `symbol` and `sector`, as a mapping. No file gives none.

    Names that differ only in case or spaces are one sector, under the spelling that the file uses most.
    """
    if path is None:
        return {}
    table = read_table(path, _COLUMNS).drop_null()
    written = [" ".join(name.split())[:MAX_NAME] for name in table["sector"].to_pylist()]
    spellings: dict[str, str] = {}
    for name, _ in Counter(sorted(written)).most_common():
        spellings.setdefault(_folded(name), name)
    sectors: dict[str, str] = {}
    for symbol, name in zip(map(canonical_symbol, table["symbol"].to_pylist()), written, strict=True):
        if sectors.setdefault(symbol, sector := spellings[_folded(name)]) != sector:
            raise InputError(f"{path}: puts {symbol} in both {sectors[symbol]!r} and {sector!r}")
    if not 0 < (count := len(set(sectors.values()))) <= MAX_SECTORS:
        raise InputError(f"{path}: names {count} sectors; it must name from 1 to {MAX_SECTORS}")
    return sectors


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "")


def grouped(symbols: Sequence[str], sectors: Mapping[str, str]) -> Sectors:
    """The symbols by sector, with one group for all that the file does not list."""
    return Sectors.of([sectors.get(symbol, UNLISTED) for symbol in symbols])
