"""What removals, renames and replacements make of a day's stored chunks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import Mask, mask, plain
from corrwatch.archive.changes import Change

Reduce = Callable[[pa.Table], pa.Table]
"""The market's own `reduce`, from `connectors.decoding`."""


class Chunk(NamedTuple):
    """Reduced facts of one day, as they arrived."""

    change: int
    """The load that brought them; 0 for Kafka's, and for those that can no longer be undone."""
    facts: pa.Table


def combined(chunks: Sequence[Chunk], edits: Sequence[Change], reduce: Reduce) -> pa.Table | None:
    """The day's facts under these edits; None if it has none."""
    if not chunks:
        return None
    facts, left = edited(chunks, edits)
    if len(chunks) == 1 and facts is chunks[0].facts and left.all():
        return facts
    return reduce(facts if left.all() else facts.filter(left)) if left.any() else None


def edited(chunks: Sequence[Chunk], edits: Sequence[Change]) -> tuple[pa.Table, Mask]:
    """The chunks' rows under their present names, and which of them the edits leave."""
    facts = chunks[0].facts if len(chunks) == 1 else pa.concat_tables(chunk.facts for chunk in chunks)
    left = np.ones(len(facts), np.bool_)
    for edit in edits:
        hit, names = facts["revision"].to_numpy() < edit.revision, edit.names
        if edit.action == "replace":
            if not (own := [chunk.facts for chunk in chunks if chunk.change == edit.id]):
                continue
            hit &= np.repeat(
                [chunk.change < edit.id for chunk in chunks], [len(chunk.facts) for chunk in chunks]
            )
            loaded = pa.concat_tables(own)
            names = _replaced(edit, loaded)
            hit &= ~_earlier_versions(edit, facts, loaded)
        if names and hit.any():
            hit &= mask(pc.is_in(plain(facts[edit.column]), pa.array(names)))
        if edit.copied_to and facts["day"][0].as_py() > edit.last:
            column = edit.copied_to[1]
            facts = _with(facts, column, pc.if_else(hit, np.nan, facts[column]))
        elif edit.action != "rename":
            left &= ~hit
        elif hit.any():
            facts = _with(facts, edit.column, pc.if_else(hit, edit.new_name, facts[edit.column]))
            if edit.inverts:
                facts = _with(facts, "price", pc.if_else(hit, pc.divide(1.0, facts["price"]), facts["price"]))
    return facts, left


def _replaced(edit: Change, own: pa.Table) -> tuple[str, ...]:
    loaded = set(own[edit.column].unique().to_pylist()) if edit.column else set()
    return *loaded, *(former for former, name in edit.aliases.items() if name in loaded)


def _earlier_versions(edit: Change, facts: pa.Table, own: pa.Table) -> Mask:
    """Without them, a corrected close could not be told from a rescaled one."""
    found = np.zeros(len(facts), np.bool_)
    column, groups = edit.versioned or ("", ())
    for group in groups:
        rivals = own.filter(np.isin(own[column].to_numpy(), group)).sort_by([("revision", "descending")])
        newest = rivals["revision"].take(pc.index_in(facts[edit.column], rivals[edit.column]))
        found |= np.isin(facts[column].to_numpy(), group) & mask(pc.less(facts["revision"], newest))
    return found


def _with(facts: pa.Table, name: str | None, column: pa.ChunkedArray) -> pa.Table:
    return facts.set_column(facts.column_names.index(name), name, column)
