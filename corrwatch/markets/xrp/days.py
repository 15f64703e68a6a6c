"""A day's payments, and the little that later days need to know of them."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from analytics.digest import digest_of
from analytics.xrp.ledgers import Span, ledger_span
from connectors.decoding import xrp
from corrwatch.archive import WatchArchive
from corrwatch.archive.blobs import Arrays
from corrwatch.markets.stored import to_arrays
from corrwatch.markets.xrp.settings import XrpSettings


@dataclass(frozen=True)
class PaymentDay:
    """It is kept in the day's record, so that a reading need not go through five weeks of facts again."""

    payments: int
    digest: str
    """Of those payments."""
    ledgers: Span

    @staticmethod
    def of(facts: pa.Table, settings: XrpSettings) -> "PaymentDay":
        payments = counted_payments(facts, settings)
        ledgers = ledger_span(facts["ledger"].to_numpy(), ~xrp.is_payment(facts), settings.quiet_ledgers)
        return PaymentDay(len(payments), payments_digest(payments), ledgers)

    @staticmethod
    def unpack(arrays: Arrays) -> "PaymentDay":
        return PaymentDay(int(arrays["payments"]), str(arrays["digest"]), Span(*arrays["ledgers"].tolist()))

    def pack(self, settings: XrpSettings) -> Arrays:
        return to_arrays(**vars(self), rules=_rules(settings))


def read_facts(archive: WatchArchive, day: int) -> pa.Table:
    facts = archive.facts.read(day, xrp.reduce)
    return xrp.SCHEMA.empty_table() if facts is None else facts


def counted_payments(facts: pa.Table, settings: XrpSettings) -> pa.Table:
    """Those of the watch's basket, and no smaller than its own floor."""
    counted = pc.greater_equal(facts["drops"], max(settings.min_drops, 1))
    payments = facts.select(["source", "destination", "drops"]).filter(counted)
    return settings.basket.select(payments, "source", "destination")


def payments_digest(payments: pa.Table) -> str:
    return digest_of(payments["source"], payments["destination"], payments["drops"].to_numpy())


def read_days(archive: WatchArchive, settings: XrpSettings, days: Iterable[int]) -> dict[int, PaymentDay]:
    """From each day's record where that is up to date, and else from its facts."""
    waiting, rules = dict(archive.worklist.waiting()), _rules(settings)

    def read(day: int) -> PaymentDay:
        record = None if day in waiting else archive.records.get(day)
        if record and record.closed and str(record.arrays["rules"]) == rules:
            return PaymentDay.unpack(record.arrays)
        return _from_facts(archive, settings, day)

    return {day: read(day) for day in days}


def _from_facts(archive: WatchArchive, settings: XrpSettings, day: int) -> PaymentDay:
    """Cached, since each reading that is measured out of turn asks for five weeks of days that wait."""
    stored = archive.facts.fingerprint(day)
    key = f"day/{day}", digest_of(stored, _rules(settings))
    if arrays := archive.cache.get(*key):
        return PaymentDay.unpack(arrays)
    found = PaymentDay.of(read_facts(archive, day), settings)
    if found.payments and archive.facts.fingerprint(day) == stored:
        archive.cache.put(*key, found.pack(settings), day)
    return found


def _rules(settings: XrpSettings) -> str:
    return digest_of(settings.min_drops, settings.include, settings.quiet_ledgers, *settings.exclude)
