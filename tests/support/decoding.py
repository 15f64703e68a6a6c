"""Short ways to put rows through a decoder, and what must hold of every result."""

import json
from datetime import datetime

import pyarrow as pa

from connectors.decoding import fx
from connectors.rows import Rows


def ns(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000) * 10**6


NOW = ns("2026-12-01T00:00:00Z")


def read(market, *messages, mapping=None, **envelope):
    values = [each if isinstance(each, bytes | None) else json.dumps(each).encode() for each in messages]
    return market.reader(mapping).read(values, lambda index: f"offset {index}", **envelope)


def decode(market, *messages, mapping=None, **options):
    return market.decode(read(market, *messages, mapping=mapping), now=NOW, **options)


def decode_table(market, table, **options):
    return market.decode(Rows(pa.table(table), lambda row: f"row {row}"), now=NOW, **options)


def outcomes(tallied):
    """Like `{"used": 2, "rejected bad_price": 1}`."""
    return {" ".join(key).strip(): rows for key, rows in tallied.tally.counts.items()}


def listed(table, *columns):
    """The rows as tuples, with None for NaN so that they compare."""
    rows = table.select(columns or table.column_names)
    rows = rows.cast(pa.schema(map(_comparable, rows.schema))).to_pylist()
    return [tuple(None if cell != cell else cell for cell in row.values()) for row in rows]


def _comparable(field):
    return field.with_type(pa.int64()) if pa.types.is_timestamp(field.type) else field


def check_result(market, rows, **options):
    """Decode, and check what must hold whatever the rows were."""
    decoded = market.decode(rows, now=NOW, **options)
    facts = decoded.facts
    facts.validate(full=True)
    assert facts.schema == market.SCHEMA
    assert decoded.tally.total() == rows.tally.total() + len(rows.table)
    assert (decoded.times == 0).sum() == decoded.tally.total("rejected") - rows.tally.total("rejected")
    assert listed(market.reduce(pa.concat_tables([facts, facts]))) == listed(facts)
    exported = market.as_rows(fx.in_force(facts) if market is fx else facts)
    assert listed(market.as_rows(decode_table(market, exported, **options).facts)) == listed(exported)
    return decoded
