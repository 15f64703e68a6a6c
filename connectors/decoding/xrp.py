"""XRP payments into facts: each payment once, and a marker for each whole ledger that was seen."""

from collections.abc import Collection, Mapping
from functools import partial
from hashlib import sha256
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding import rippled
from connectors.decoding.checks import RowChecks
from connectors.decoding.columns import Integers, Mask, integers, mask, names, plain, present, texts
from connectors.decoding.messages import MessageReader
from connectors.decoding.revisions import completed
from connectors.decoding.times import UTC_TIME, times
from connectors.rows import Decoded, Indices, Rows
from connectors.units import DAY, SECOND

COLUMNS = ("time", "hash", "source", "destination", "drops", "ledger", "revised")
KEY_BYTES = 32
SCHEMA = pa.schema(
    {
        "day": pa.int32(),
        "time": pa.int64(),
        "key": pa.binary(KEY_BYTES),
        "hashed": pa.bool_(),
        "source": pa.string(),
        "destination": pa.string(),
        "drops": pa.int64(),
        "ledger": pa.int64(),
        "revision": pa.int64(),
    }
)
MAX_DROPS = 10**17
"""All the XRP that there ever was."""
MAX_LEDGER = 2**32 - 1

reader = partial(MessageReader, COLUMNS, unpack=rippled.unpack, textual={"hash", "source", "destination"})

_PRECEDENCE = ("day", "key", "time", "ledger", "drops", "source", "destination", "hashed", "revision")


def decode(
    rows: Rows,
    *,
    now: int,
    timezone: str = "UTC",
    aliases: Mapping[str, str] = {},
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    min_drops: int = 10_000,
) -> Decoded:
    """Payments, and rows of only `time` and `ledger`, which say that this whole ledger was seen.

    `aliases` renames wallets. A non-empty `include` keeps the payments from or to its wallets,
    and `exclude` drops them.
    """
    checks = RowChecks(rows)
    time = times(checks["time"], timezone)
    # The ledger's own clock starts in 2000. Read as Unix time, its seconds fall before that.
    checks.check_times(time, now, earliest=rippled.EPOCH * SECOND)
    checks.check_revised(now, timezone)

    ledger = integers(checks["ledger"])
    in_ledger = (ledger > 0) & (ledger <= MAX_LEDGER)
    checks.reject(present(checks["ledger"]) & ~in_ledger & (ledger != 0), "bad_ledger")
    marker = in_ledger & checks.kept
    if marker.any():
        marker &= ~(present(checks["source"]) | present(checks["destination"]) | present(checks["drops"]))
    checks.ignore(marker, "ledger_marker")

    source, destination = (_wallets(checks[name], aliases) for name in ("source", "destination"))
    checks.reject(mask(source.is_null()) | mask(destination.is_null()), "bad_wallet")
    drops = integers(checks["drops"])
    checks.reject((drops < 0) | (drops > MAX_DROPS), "bad_amount")
    checks.ignore(drops < max(min_drops, 1), "dust")
    checks.ignore(mask(pc.equal(source, destination)), "self_payment")

    def involves(wallets: Collection[str]) -> Mask:
        listed = pa.array(list(wallets), pa.string())
        return mask(pc.is_in(source, listed)) | mask(pc.is_in(destination, listed))

    if exclude:
        checks.ignore(involves(exclude), "excluded")
    if include:
        checks.ignore(~involves(include), "not_included")

    fields = {"time": time, "source": source, "destination": destination, "drops": drops}
    columns = {**fields, "hash": texts(checks["hash"]), "ledger": np.where(in_ledger, ledger, 0)}
    kept = pa.table(columns).filter(checks.kept)
    payments = _payments(kept.append_column("revision", [checks.revisions(np.flatnonzero(checks.kept))]))
    markers = _markers(time[marker], ledger[marker], checks.revisions(np.flatnonzero(marker)))
    return checks.finish(reduce(pa.concat_tables([payments, markers])), time)


def reduce(facts: pa.Table) -> pa.Table:
    """One row per day and key, by time and then key. The later time wins, and then the higher values."""
    facts = completed(facts, SCHEMA)
    if (contested := _may_share_a_key(facts)).any():
        kept = np.ones(len(facts), np.bool_)
        kept[_beaten(facts, np.flatnonzero(contested))] = False
        facts = facts.filter(kept)
    # As one string of bytes, for NumPy's stable sort: it is quick on a sorted day with a few rows added.
    time = facts["time"].to_numpy().astype(">i8").view(np.int64)
    order = (
        np.column_stack([time, _key_words(facts)]).view(f"S{8 + KEY_BYTES}").ravel().argsort(kind="stable")
    )
    return facts.take(order)


def is_payment(facts: pa.Table) -> Mask:
    """Which facts are payments. The others are ledger markers."""
    return np.asarray(facts["drops"].to_numpy() > 0)


def values(facts: pa.Table) -> pa.Table:
    """The `key` and `value` of each fact."""
    return pa.table({"key": facts["key"], "value": facts["drops"]})


def as_rows(facts: pa.Table) -> pa.Table:
    """Rows that decode to these facts. A ledger marker has only `time` and `ledger`."""
    hashes = pa.array([key.hex().upper() for key in facts["key"].to_pylist()], pa.string())
    payment, ledger = is_payment(facts), facts["ledger"].to_numpy()
    return pa.table(
        {
            "time": facts["time"].cast(UTC_TIME),
            "hash": pc.if_else(facts["hashed"], hashes, None),
            **{name: pc.if_else(payment, facts[name], None) for name in ("source", "destination", "drops")},
            "ledger": pa.array(ledger, mask=ledger == 0),
        }
    )


def _wallets(column: pa.Array, aliases: Mapping[str, str]) -> pa.Array:
    wallets = names(column)
    if not aliases:
        return wallets
    alias = pc.index_in(wallets, pa.array(list(aliases), pa.string()))
    return pc.coalesce(names(pa.array(list(aliases.values()))).take(alias), wallets)


def _payments(rows: pa.Table) -> pa.Table:
    hashed = present(plain(rows["hash"]))
    keys = [_key_of(text) for text in rows["hash"].filter(hashed).to_pylist()]
    bare = rows.filter(~hashed)
    fields = (bare[name].cast(pa.string()) for name in ("time", "source", "destination", "drops"))
    lines = pc.binary_join_element_wise(*fields, "\n").cast(pa.binary())
    keys += [sha256(line).digest() for line in lines.to_pylist()]
    rows = pa.concat_tables([rows.filter(hashed), bare])
    day = (rows["time"].to_numpy() // DAY).astype(np.int32)
    hashed = np.arange(len(rows)) < len(rows) - len(bare)
    rest = (rows[name] for name in ("source", "destination", "drops", "ledger", "revision"))
    return pa.table([day, rows["time"], keys, hashed, *rest], schema=SCHEMA)


def _key_of(identifier: str) -> bytes:
    """A transaction's hash as bytes. Any other identifier serves as well, through its digest."""
    try:
        key = bytes.fromhex(identifier)
    except ValueError:
        key = b""
    return key if len(key) == KEY_BYTES else sha256(normalize("NFKC", identifier).encode()).digest()


def _markers(time: Integers, ledger: Integers, revision: Integers) -> pa.Table:
    keys = [index.to_bytes(KEY_BYTES, "little") for index in ledger.tolist()]
    day, nobody, zero = (time // DAY).astype(np.int32), [""] * len(keys), np.zeros_like(ledger)
    return pa.table(
        [day, time, keys, zero.astype(np.bool_), nobody, nobody, zero, ledger, revision], schema=SCHEMA
    )


def _key_words(facts: pa.Table) -> Integers:
    """The keys as a (rows, 4) array, without a copy."""
    keys = plain(facts["key"])
    words = np.frombuffer(keys.buffers()[1] or b"", np.int64, 4 * len(keys), KEY_BYTES * keys.offset)
    return words.reshape(-1, 4)


def _may_share_a_key(facts: pa.Table) -> Mask:
    """A cheap first pass, on eight bytes of each key, that spares most rows the sort by every column."""
    prefix = _key_words(facts)[:, 0]
    ordered = np.sort(prefix)
    return mask(pc.is_in(pa.array(prefix), pa.array(ordered[1:][ordered[1:] == ordered[:-1]])))


def _beaten(facts: pa.Table, rows: Indices) -> Indices:
    """Those of the `rows` that lose to another of the same day and key."""
    # With rivals side by side, the sort by every column has little to do and does not jump about in memory.
    prefix = _key_words(facts)[:, 0]
    rows = rows[prefix[rows].argsort()]
    rivals = facts.take(rows).append_column("prefix", [prefix[rows]])
    ranked = pc.sort_indices(rivals, [(name, "ascending") for name in ("prefix", *_PRECEDENCE)]).to_numpy()
    day, key = rivals["day"].to_numpy()[ranked], _key_words(rivals)[ranked]
    outranked = (day[1:] == day[:-1]) & (key[1:] == key[:-1]).all(axis=1)
    return np.asarray(rows[ranked[:-1][outranked]])
