"""Facts are a function of the rows, their revisions and the edits, checked against brute force."""

import random
import threading
from collections import defaultdict

import pyarrow as pa
import pytest
from msgspec.structs import replace

from connectors.rows import Rows
from corrwatch.archive import Archive
from corrwatch.archive.changes import Change
from corrwatch.clock import DAY, HOUR, MINUTE, SECOND
from flows import backfill
from flows.changes.inbox import Submission
from flows.changes.making import make
from flows.ingest.decoding import decode_rows
from flows.ingest.fact_writer import FactWriter
from flows.markets import facts_of
from tests.support.closes import DAYS
from tests.support.simulated import settings_for

NAMES = {"fx": ["EUR/USD", "GBP/USD"], "equity": ["A", "B"], "xrp": ["rA", "rB"]}
REVISIONS = [1_750_000_000 * SECOND + step * SECOND for step in range(9)]


def a_row(kind, chance):
    """Few values, so that rows collide and tie."""
    day, name, price = chance.choice(DAYS[:3]), chance.choice(NAMES[kind]), float(chance.randint(1, 4))
    time, row = day * DAY + 15 * HOUR + chance.randrange(3) * MINUTE, {"revised": chance.choice(REVISIONS)}
    if kind == "fx":
        return row | {"time": time, "pair": name, chance.choice(["price", "close"]): price}
    if kind == "xrp":
        return row | {
            "time": time,
            "hash": name,
            "source": "rS",
            "destination": "rD",
            "drops": int(price) * 10**6,
        }
    if (column := chance.choice(["price", "close", "adj_close", "adj_close", "split"])) == "price":
        return row | {"time": time, "symbol": name, "price": price}
    previous = chance.choice([None, 1.0, 2.0, 3.0]) if column != "split" else None
    return row | {
        "date": pa.scalar(day, pa.date32()).as_py(),
        "symbol": name,
        column: price,
        "previous_close": previous,
    }


def an_edit(kind, revision, chance):
    column, (old, new) = {"fx": "pair", "equity": "symbol"}.get(kind), chance.sample(NAMES[kind], 2)
    first, last = sorted(chance.choices(DAYS[:3], k=2))
    edit = Change(market=kind, action="remove", first=first, last=last, revision=revision, column=column)
    if column is None or chance.random() < 0.3:
        return edit
    return replace(edit, names=(old,), **chance.choice([{}, {"action": "rename", "new_name": new}]))


def brute_force(kind, rows, edits):
    """Each day's prices in force, sorted, straight from the rules."""
    rivals = defaultdict(list)
    for row in rows:
        day = row["time"] // DAY if "time" in row else pa.scalar(row["date"]).value
        name = row.get("pair") or row.get("symbol") or row["hash"]
        for edit in edits:
            if name and row["revised"] < edit.revision and edit.first <= day <= edit.last:
                name = edit.new_name if name in (edit.names or [name]) else name
        if name:
            column = next(
                column for column in ("price", "close", "adj_close", "split", "drops") if column in row
            )
            rivals[day, name, None if kind == "fx" else column].append(row)
    found = defaultdict(list)
    for (day, name, column), group in rivals.items():
        if kind == "fx":
            quote = max(
                ((r["time"], r["price"], r["revised"]) for r in group if "price" in r), default=(0, 0, 0)
            )
            bar = max(
                ((r["revised"], r["time"], r["close"]) for r in group if "close" in r), default=(0, 0, 0)
            )
            prices = [(bar[1:] if bar[0] > quote[2] else max(bar[1:], quote[:2]))[1]]
        elif column in ("price", "drops"):
            ticks = sorted((row["time"], row[column]) for row in group)
            prices = [ticks[-1][1]] if kind == "xrp" else [ticks[0][1], ticks[-1][1]]
        else:
            prices = [max((r["revised"], bool(r["previous_close"]), r[column]) for r in group)[-1]]
        found[day] += [(name if kind != "xrp" else "rS", price) for price in prices]
    return {day: sorted(prices) for day, prices in found.items()}


def stored(kind, rows, edits, folder, chance):
    """Rows come in any order, often twice, in any batches and by either way; but none before its revision."""
    settings, stop = settings_for(folder), threading.Event()
    market, waiting = settings.market(kind), rows + chance.sample(rows, len(rows) // 3)
    own = facts_of(market.kind)
    with Archive(folder, writable=True) as archive:
        store = archive.market(kind)
        for edit in [*edits, None]:
            chance.shuffle(waiting)
            now = [
                row
                for row in waiting
                if not edit or (row["revised"] < edit.revision and chance.random() < 0.5)
            ]
            for row in now:
                waiting.remove(row)
            writer = FactWriter(market, store)
            while now:
                batch, now = now[: (size := chance.randint(1, 25))], now[size:]
                table = Rows(pa.Table.from_struct_array(pa.array(batch)), str)
                if chance.random() < 0.15:
                    backfill.load(market, [table], archive, settings, stop)
                    continue
                decoded = decode_rows(market, table, store.changes.cuts())
                writer.add(decoded.facts, decoded.tally)
                if chance.random() < 0.6:
                    writer.commit()
            writer.commit()
            if edit:
                with Submission(folder, market) as submission:
                    make(market, store, submission.named(edit), submission.staged, stop)
        return {day: own.read(store.facts, day, market.settings) for day in store.facts.days()}


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(n, marks=pytest.mark.slow) for n in range(8, 100))]
)
def test_order_duplicates_and_batching_change_no_fact(kind, seed, tmp_path):
    chance, own = random.Random(seed), facts_of(settings_for(tmp_path).market(kind).kind)
    rows = [a_row(kind, chance) for _ in range(chance.choice([10, 40, 120]))]
    edits = [an_edit(kind, revision, chance) for revision in sorted(chance.sample(REVISIONS, seed % 4))]
    one, other = (stored(kind, rows, edits, tmp_path / name, chance) for name in "ab")
    assert {day: own.as_rows(one[day]) for day in one} == {day: own.as_rows(other[day]) for day in other}
    columns = [own.instrument, "price"] if own.instrument else ["source", "drops"]
    prices = {
        day: sorted(zip(*facts.select(columns).to_pydict().values(), strict=True))
        for day, facts in one.items()
    }
    assert prices == brute_force(kind, rows, edits)
