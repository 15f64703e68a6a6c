"""Markets and watches, and how they follow from the tables of the settings."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, FilePath

from connectors.errors import InputError
from corrwatch.alerts.catalogue import SERVICE, Entry, Level, Severity
from corrwatch.markets.kind import Kind, Schedule
from corrwatch.settings.errors import did_you_mean, explaining
from corrwatch.settings.market import MarketSettings, PricedSettings
from corrwatch.settings.tables import SettingsTable

RESERVED = ("alerts", "changes", SERVICE)

# A name becomes part of a topic, an address and a file's name.
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


@dataclass(frozen=True)
class Market:
    """A store of facts, with its topics and calendar."""

    name: str
    kind: Kind
    settings: MarketSettings

    def schedule(self) -> Schedule:
        return self.kind.schedule(self.settings)


@dataclass(frozen=True)
class Watch:
    """A basket in one market, with its own method settings, readings and alerts."""

    name: str
    market: Market
    settings: MarketSettings
    severities: Mapping[str, Level] = field(default_factory=dict)
    """By alert: the service's overrides, and the watch's own over those."""

    @property
    def kind(self) -> Kind:
        return self.market.kind

    @property
    def is_default(self) -> bool:
        return self.name == self.market.name

    @property
    def title(self) -> str:
        return self.kind.title if self.name == self.kind.name else self.name

    @property
    def columns(self) -> tuple[str, ...]:
        """The values that its export gives after the date."""
        shown, is_book = (
            self.kind.presentation,
            isinstance(self.settings, PricedSettings) and self.settings.positions,
        )
        return (*shown.columns, *(shown.book_columns if is_book else ()))

    def schedule(self) -> Schedule:
        return self.kind.schedule(self.settings)

    def severity(self, entry: Entry) -> Severity | None:
        """None if the alert is switched off."""
        usual = entry.severity if self.is_default else entry.added_severity or entry.severity
        level = self.severities.get(entry.name, usual)
        return None if level == "off" else level

    def changed(self, assignments: Iterable[str]) -> Self:
        """This watch under the `key=value` assignments of `--set`."""
        changes = dict(map(self.assigned, assignments))
        with explaining(self.kind.settings, "--set"):
            return replace(self, settings=self.settings.changed(changes))

    def assigned(self, assignment: str) -> tuple[str, str]:
        """The setting that one of those names, and its value as text."""
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as key=value.")
        key = key.strip().lower().removeprefix(f"{self.name}.").removeprefix(f"{self.kind.name}.")
        if key in _market_fields(self.kind):
            raise InputError(f"--set {key}: it acts while rows are read, so it cannot change a result.")
        return key, value.strip()


class WatchTable(SettingsTable):
    """What a table under `[watches]` holds besides the method settings of its kind."""

    market: str = Field(description="The market whose facts it looks at.")
    enabled: bool = Field(True, description="With false, the watch is switched off.")
    weights: FilePath | None = Field(
        None,
        description="A file with the columns symbol and weight, which makes the watch a [book](books.md).",
    )
    severity: dict[str, Level] = Field({}, description="By alert, in place of `alerts.severity`.")


def check_name(name: str, place: str, taken: Collection[str]) -> None:
    """Markets and watches share one namespace."""
    if not _NAME.fullmatch(name):
        raise InputError(f"{place}: a name has up to 40 letters, digits, _ and -, such as my_book.")
    if name in RESERVED:
        raise InputError(f"{place}: the name {name} is reserved; choose another.")
    if name in taken:
        raise InputError(f"{place}: a market is called {name} already, and so is its default watch.")


def market_of(name: str, table: Mapping[str, Any], kinds: Mapping[str, Kind], origin: str) -> Market:
    """The market of a table under `[markets]`."""
    given, path = dict(table), f"markets.{name}"
    kind = kinds.get(str(given.pop("kind", "")).lower())
    if kind is None:
        raise InputError(f"{origin}: {path}.kind must be one of {', '.join(kinds)}.")
    topic = name + kind.settings.model_fields["native_topic"].default.removeprefix(kind.name)
    with explaining(kind.settings, origin, path):
        return Market(name, kind, kind.settings.model_validate({"native_topic": topic, **given}))


def watch_of(
    name: str,
    table: Mapping[str, Any],
    markets: Mapping[str, Market],
    service: Mapping[str, Level],
    origin: str,
) -> Watch:
    """The watch of a table under `[watches]`, with the `service`'s severities behind its own."""
    path = f"watches.{name}"
    place = f"{origin}: {path}"
    changes = {key: value for key, value in table.items() if key not in WatchTable.model_fields}
    if "market" not in table:
        raise InputError(f"{place} needs a market, one of {', '.join(markets)}.")
    with explaining(WatchTable, origin, path):
        own = WatchTable.model_validate({key: table[key] for key in table.keys() - changes.keys()})
    if (market := markets.get(own.market.lower())) is None:
        raise InputError(f"{place}: there is no market {own.market}.{did_you_mean(own.market, markets)}")
    if misplaced := sorted(changes.keys() & _market_fields(market.kind)):
        raise InputError(f"{place}.{misplaced[0]} acts while rows are read, so it belongs to the market.")
    with explaining(market.kind.settings, origin, path, also=WatchTable.model_fields):
        changes |= _book(own.weights, changes, market, place)
        settings = market.settings.changed(changes)
        kept = {"exclude": (*market.settings.exclude, *settings.exclude)} if "exclude" in changes else {}
        settings = settings.changed(kept | {"enabled": own.enabled and market.settings.enabled})
    if "include" in changes and not settings.include:
        raise InputError(f"{place}: the basket is empty. Leave include out to watch all of {market.name}.")
    _check_basket(settings, market, place)
    return Watch(name, market, settings, {**service, **own.severity})


def _book(weights: Path | None, changes: Mapping[str, Any], market: Market, place: str) -> dict[str, Any]:
    """The settings that follow from a watch's weights: its positions, which are also its basket."""
    if not isinstance(market.settings, PricedSettings):
        if weights:
            raise InputError(f"{place}.weights: {market.settings.instruments} have no prices to weigh.")
        return {}
    if len(given := [*(["weights"] if weights else []), *changes.keys() & {"include", "positions"}]) > 1:
        raise InputError(f"{place}: {' and '.join(sorted(given))} each give the basket; keep one of them.")
    if weights:
        from corrwatch.markets.weights import read_weights  # Reading a file takes Arrow.

    written = read_weights(weights) if weights else changes.get("positions", {})
    positions = market.settings.changed({"positions": written}).positions
    return {"positions": positions} | ({"include": list(positions)} if positions else {})


def _market_fields(kind: Kind) -> set[str]:
    return kind.settings.model_fields.keys() - kind.settings.watch_fields()


def _check_basket(settings: MarketSettings, market: Market, place: str) -> None:
    """A watch chooses among the facts that its market stores, and needs enough of them."""
    basket, stored = settings.basket, market.settings.basket
    unstored = basket.include - stored.include if stored.include else frozenset()
    if settings.include != market.settings.include:
        unstored |= basket.include & stored.exclude
    if unstored:
        raise InputError(
            f"{place}: {market.name} keeps no facts for {', '.join(sorted(unstored))}, "
            "by its own include or exclude."
        )
    if basket.include and (size := len(basket.include - basket.exclude)) < settings.least_basket:
        raise InputError(
            f"{place}: a watch needs {settings.least_basket} {settings.instruments}, and this has {size}."
        )
    for floor in settings.floors:
        if getattr(settings, floor) < (least := getattr(market.settings, floor)):
            raise InputError(f"{place}.{floor}: {market.name} keeps nothing under {least}.")
