"""A book's positions, from the user's file."""

from pathlib import Path

from connectors.files.tables import read_table

_COLUMNS = {"symbol": ["ticker", "pair", "instrument"]}


def weighted_instruments(path: Path) -> tuple[str, ...]:
    """The instruments of a weights file, as it spells them."""
    return tuple(dict.fromkeys(read_table(path, _COLUMNS)["symbol"].drop_null().to_pylist()))
