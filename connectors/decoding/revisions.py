"""Revisions: the time as of which a row says what it says. Of two rows about one thing, the later wins."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import Integers, plain, present, texts
from connectors.rows import Indices, Rows

NO_REVISION = 0
"""That of facts from before there were revisions. It loses to any."""


def stamped(rows: Rows, revision: int) -> Rows:
    """These rows, with a revision for those that state none."""
    return replace(rows, revisions=lambda chosen: np.full(len(chosen), revision))


def with_revised(rows: pa.Table, revision: int) -> pa.Table:
    """The same for rows that are to be sent: each states its revision, in the column `revised`."""
    if "revised" not in rows.column_names:
        return rows.append_column("revised", pa.repeat(revision, len(rows)))
    stated = plain(rows["revised"])
    revised = pc.if_else(present(stated), texts(stated), str(revision))
    return rows.drop_columns("revised").append_column("revised", revised)


def completed(facts: pa.Table, schema: pa.Schema) -> pa.Table:
    """Facts of any archive format in the present schema. A column that they lack is zero."""
    for field in schema:
        if field.name not in facts.column_names:
            facts = facts.append_column(field, pa.repeat(pa.scalar(NO_REVISION).cast(field.type), len(facts)))
    return facts


def eras(revisions: Integers, cuts: Sequence[int]) -> list[Indices]:
    """The rows between each two of the sorted `cuts`, oldest first.

    A removal takes the rows before its revision, so none of those may displace a row that it leaves.

    >>> eras(np.array([9, 1, 5, 2]), [5])
    [array([1, 3]), array([0, 2])]
    """
    era = np.searchsorted(cuts, revisions, side="right")
    return [np.flatnonzero(era == one) for one in np.unique(era)]


def reduced_by_era(
    facts: pa.Table, reduce: Callable[[pa.Table], pa.Table], cuts: Sequence[int]
) -> list[pa.Table]:
    if not cuts or len(parts := eras(facts["revision"].to_numpy(), cuts)) < 2:
        return [reduce(facts)]
    return [reduce(facts.take(part)) for part in parts]
