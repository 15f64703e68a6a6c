"""Which settings made a record. Pruned days keep their readings when the settings change, and ρ moves with
the settings by more than a drop does."""

from dataclasses import dataclass
from typing import Self

from analytics.digest import digest_of
from corrwatch.archive.blobs import Arrays
from corrwatch.markets.stored import to_arrays
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.records import Record

_LEAVE_RHO_ALONE = {"step_days", "quiet_ledgers", *XrpSettings.judging}


@dataclass(frozen=True)
class Provenance:
    settings: str | None
    """A digest of those that ρ depends on. A record of 0.1.0 has none."""
    as_before_upgrade: bool
    """Whether they are the settings with which 0.1.0 made this archive's records."""

    @classmethod
    def of(cls, record: Record) -> Self:
        settings = _settings_of(record)
        return cls(settings, settings is None or bool(record.arrays["as_before_upgrade"]))

    def pack(self) -> Arrays:
        return to_arrays(**vars(self))

    def comparable_with(self, record: Record) -> bool:
        settings = _settings_of(record)
        return self.as_before_upgrade if settings is None else settings == self.settings


def settings_digest(settings: XrpSettings) -> str:
    method = settings.method() | settings.basket.sorted()
    return digest_of({name: value for name, value in method.items() if name not in _LEAVE_RHO_ALONE})


def _settings_of(record: Record) -> str | None:
    return record.arrays["settings"].item() if "settings" in record.arrays else None
