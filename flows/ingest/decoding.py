"""Decoding a batch so that its facts do not depend on which rows share it."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from connectors.decoding.checks import RowChecks
from connectors.decoding.revisions import eras
from connectors.rows import Decoded, Rows
from corrwatch.settings.watches import Market
from flows.markets import facts_of


def decode_rows(market: Market, rows: Rows, cuts: Sequence[int]) -> Decoded:
    """`cuts` are the revisions of the market's removals and renames, in order.

    A tick that one of them takes away must not outrank a tick that it leaves. So a batch that has rows from
    both sides of one, as when a topic is read again, is reduced for each side alone.
    """
    own, now = facts_of(market.kind), time.time_ns()
    decoded = own.decode(rows, market.settings, now)
    if not cuts or (decoded.facts["revision"].to_numpy() >= cuts[-1]).all():
        return decoded
    checks = RowChecks(rows)
    checks.check_revised(now, market.settings.timezone)
    revisions = checks.revisions(np.arange(len(rows.table)))
    if len(parts := eras(revisions, cuts)) < 2:
        return decoded
    sides = (Rows(rows.table.take(part), str, revisions=revisions[part].take) for part in parts)
    facts = [own.decode(side, market.settings, now).facts for side in sides]
    return replace(decoded, facts=pa.concat_tables(facts))
