"""Files through the reader and the market's real decoder, without an archive."""

from dataclasses import dataclass

import pyarrow as pa

from connectors.decoding import equity, fx, xrp
from connectors.files.layouts.equity import FILES as EQUITY_FILES
from connectors.files.layouts.fx import FILES as FX_FILES
from connectors.files.layouts.xrp import FILES as XRP_FILES
from connectors.files.options import FileOptions
from connectors.files.reading import read_files
from connectors.rows import Tally

DECODERS = {"fx": fx, "equity": equity, "xrp": xrp}
FORMATS = {"fx": FX_FILES, "equity": EQUITY_FILES, "xrp": XRP_FILES}
NOW = 1_800_000_000 * 10**9


@dataclass
class Loaded:
    table: pa.Table
    tally: Tally

    @property
    def rows(self):
        """As `export --facts` has them, without the empty cells and with times as text."""
        return [
            {name: cell if isinstance(cell, int | float) else str(cell) for name, cell in row.items() if cell}
            for row in self.table.to_pylist()
        ]

    @property
    def rejected(self):
        return sorted((sample.place.rpartition("/")[2], sample.reason) for sample in self.tally.samples)


def options(market, mapping=None, **more):
    decoder = DECODERS[market]
    more.setdefault("exchange", "XNYS" if market == "equity" else None)
    return FileOptions(
        market, FORMATS[market], decoder.COLUMNS, decoder.reader(mapping), mapping, decoder.reader(), **more
    )


def load(market, *paths, **more):
    decoder, tally = DECODERS[market], Tally()
    facts = [decoder.SCHEMA.empty_table()]
    for rows in read_files(paths, options(market, **more), lambda _: None):
        decoded = decoder.decode(rows, now=NOW)
        facts.append(decoded.facts)
        tally.add(decoded.tally)
    return Loaded(decoder.as_rows(decoder.reduce(pa.concat_tables(facts))), tally)
