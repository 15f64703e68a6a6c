"""The line in which a load says how it read its files."""

from dataclasses import dataclass, field
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import distinct
from connectors.files.blocks import Block


@dataclass
class Summary:
    """What was in some files that were read in one way."""

    way: str
    files: list[str] = field(default_factory=list)
    instruments: set[str] = field(default_factory=set)
    days: set[date] = field(default_factory=set)

    def add(self, block: Block, instrument: str | None) -> None:
        if instrument in (filled := block.filled()):
            _, names = distinct(block.column(instrument))
            self.instruments.update(name[:30] for name in names.to_pylist() if name)
        for name in filled & {"time", "date"}:
            ends = (end.cast(pa.date32()) for end in pc.min_max(block.table[name]).values())
            self.days.update(end.as_py() for end in ends)

    def __str__(self) -> str:
        span = f"{min(self.days)} to {max(self.days)}" if self.days else ""
        parts = self.way, _first(sorted(self.instruments), 5), span
        return f"Read {_first(self.files, 1)}: {'; '.join(filter(None, parts))}"


def _first(names: list[str], count: int) -> str:
    return ", ".join(names[:count]) + f" and {len(names) - count:,} more" * (len(names) > count)
