"""From the archive's facts to the arrays that the mathematics takes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.fx.calendar import BAR_NS, BARS_PER_DAY
from analytics.fx.returns import Bars
from connectors.decoding.fx import SCHEMA, in_force, reduce
from corrwatch.archive import WatchArchive
from corrwatch.markets.basket import Basket


def bars_of(day: int, facts: pa.Table, basket: Basket) -> Bars:
    """The basket's facts of a day, as a grid with the pairs in alphabetical order."""
    facts = basket.select(facts, "pair")
    pairs = pc.unique(facts["pair"]).sort()
    rows = facts["time"].to_numpy() // BAR_NS - day * BARS_PER_DAY
    prices = np.full((BARS_PER_DAY, len(pairs)), np.nan)
    prices[rows, pc.index_in(facts["pair"], pairs).to_numpy()] = facts["price"].to_numpy()
    return Bars(day, tuple(pairs.to_pylist()), prices)


def stored_bars(archive: WatchArchive, day: int, basket: Basket) -> Bars:
    """A day of the archive; one without facts has no pairs."""
    facts = archive.facts.read(day, reduce)
    return bars_of(day, SCHEMA.empty_table() if facts is None else in_force(facts), basket)
