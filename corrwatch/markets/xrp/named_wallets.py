"""Whether the wallets that a basket names have any payments. A ledger has too many wallets for a roster."""

import pyarrow as pa
import pyarrow.compute as pc

from corrwatch.archive import WatchArchive
from corrwatch.markets.basket import Basket


def note_named_wallets(archive: WatchArchive, basket: Basket, facts: pa.Table) -> None:
    """Look in a day's facts for those that were not found yet. `lacking_facts` warns of what is left."""
    noted = archive.memos.get("names_found", {})
    found = {wallet: noted.get(wallet, False) for wallet in sorted(basket.include | basket.exclude)}
    if sought := pa.array([wallet for wallet, is_found in found.items() if not is_found], pa.string()):
        for ends in facts["source"], facts["destination"]:
            found |= dict.fromkeys(ends.filter(pc.is_in(ends, sought)).unique().to_pylist(), True)
    if found != noted:
        archive.memos.put("names_found", found)
