"""The settings that every kind of market has."""

from collections import defaultdict
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from corrwatch.clock import SECOND
from corrwatch.markets.basket import Basket
from corrwatch.settings.tables import Names, SettingsTable, Texts, Zone

_DECODING = ("native_topic", "topics", "start", "fields", "rows", "where", "timezone", "aliases")


def _lower_keys(table: dict[str, str]) -> dict[str, str]:
    return {key.lower(): value for key, value in table.items()}


class MarketSettings(SettingsTable):
    """Where a market's rows come from. A kind's subclass adds the numbers of its method.

    A watch has the same settings as its market, but for the `watch_fields` that it changes.
    """

    method_version: ClassVar[int]
    """Raise it with any change to the code that changes a record, and archives are measured again."""
    instruments: ClassVar[str]
    """What a basket holds, in the plural."""
    least_basket: ClassVar[int]
    calendar_fields: ClassVar[tuple[str, ...]] = ()
    """The kind's settings that decide what facts are made of a row, and so hold for the whole market."""
    floors: ClassVar[tuple[str, ...]] = ()
    """The settings below whose value a row is not stored."""
    judging: ClassVar[tuple[str, ...]] = ()
    """The settings that only the step `episodes` reads, so that other values need no new scores."""

    enabled: bool = Field(True, description="With false, the market and its watches are switched off.")
    native_topic: str = Field(description="The topic in corrwatch's own format, which feeds write to.")
    topics: Names = Field((), description="Your own topics, read through the mapping if there is one.")
    start: Literal["earliest", "latest"] = Field(
        "earliest", description="Where to start in a topic that was never read."
    )
    fields: Annotated[Texts, AfterValidator(_lower_keys)] = Field(
        {}, description="The path of each column in your messages."
    )
    rows: str | None = Field(None, description="The path to the list of rows in your messages.")
    where: Texts = Field({}, description="Only rows with these values at these paths are read.")
    timezone: Zone = Field("UTC", description="The zone of times that state none.")
    aliases: Texts = Field({}, description="Your name for an instrument, and corrwatch's.")
    include: Names = Field((), description="The instruments to keep; all of them if empty.")
    exclude: Names = Field((), description="The instruments to leave out.")
    max_instruments: int = Field(200, gt=0, description="The most instruments in use at one time.")
    max_facts_per_day: int = Field(5_000_000, gt=0, description="The most facts stored for one day.")
    feed_delay_seconds: float = Field(1, ge=0, description="How long after its end a period waits for rows.")
    silence_seconds: float = Field(600, gt=0, description="How long an open market's feed may be silent.")
    keep_facts_days: int | None = Field(
        None,
        ge=7,
        description="Days further back keep their readings, lose their facts and take no new rows.",
    )

    @property
    def feed_delay(self) -> int:
        """In ns, as the watermark is."""
        return round(self.feed_delay_seconds * SECOND)

    def spelled(self, instrument: str) -> str:
        """An instrument's name as the facts have it. Raises `ValueError` if it cannot be one."""
        return instrument

    def former_names(self) -> dict[str, str]:
        """The `aliases` as facts would spell them, without any whose old name is in use for another."""
        names = {}
        for theirs, ours in self.aliases.items():
            with suppress(ValueError):  # Such a name was never stored.
                names[self.spelled(theirs)] = self.spelled(ours)
        return {theirs: ours for theirs, ours in names.items() if theirs not in names.values()}

    @model_validator(mode="after")
    def _names_are_instruments(self) -> Self:
        for instrument in (*self.include, *self.exclude):
            self.spelled(instrument)
        return self

    @property
    def basket(self) -> Basket:
        return Basket(frozenset(map(self.spelled, self.include)), frozenset(map(self.spelled, self.exclude)))

    @classmethod
    def watch_fields(cls) -> set[str]:
        """The settings that act on stored facts, and so can differ between a market's watches."""
        own = cls.model_fields.keys() - MarketSettings.model_fields.keys() - set(cls.calendar_fields)
        return own | {"include", "exclude"}

    def decoding(self) -> dict[str, Any]:
        """The arguments that every kind's decoder takes."""
        return {name: getattr(self, name) for name in ("timezone", "aliases", "include", "exclude")}

    def changed(self, changes: dict[str, Any]) -> Self:
        return self.model_validate({name: getattr(self, name) for name in self.model_fields_set} | changes)

    def method(self) -> dict[str, Any]:
        """The settings that readings depend on."""
        names = sorted(self.watch_fields() | set(self.calendar_fields))
        return {name: getattr(self, name) for name in names if not name.startswith("report_")}

    def method_digest(self) -> str:
        """Changes when one of those settings does, or the content of a file that one names."""
        digest = blake2b(digest_size=16)
        for name, value in (self.method() | self.basket.sorted()).items():
            digest.update(name.encode())
            digest.update(value.read_bytes() if isinstance(value, Path) else repr(value).encode())
        return f"{self.method_version}:{digest.hexdigest()}"

    def intake_digest(self) -> str:
        """Differs between two processes that would make different facts of the same messages."""
        rules = self.model_dump_json(include={*_DECODING, *self.filters()})
        return blake2b(rules.encode(), digest_size=8).hexdigest()

    def filters(self) -> dict[str, Any]:
        """The settings by which sound rows are left out of the archive."""
        return self.basket.sorted() | {
            name: getattr(self, name) for name in (*self.floors, *self.calendar_fields)
        }

    def looser_than(self, filters: dict[str, Any]) -> list[str]:
        """The settings that now admit rows which these `filters` left out, or may read them otherwise."""
        now = self.basket
        kept, left_out = (set(map(self.spelled, filters.get(name, ()))) for name in ("include", "exclude"))
        looser = {
            "include": kept and not (now.include and now.include <= kept),
            "exclude": left_out - now.exclude,
            **{name: getattr(self, name) < filters[name] for name in self.floors},
            **{
                name: name in filters and getattr(self, name) != filters[name]
                for name in self.calendar_fields
            },
        }
        return [name for name, is_looser in looser.items() if is_looser]


class PricedSettings(MarketSettings):
    """The settings of a kind whose instruments have prices, so that a watch can be a book."""

    positions: dict[str, float] = Field(
        {},
        description="A book's shares of capital, by instrument. A watch's `weights` reads them from a file.",
    )

    @property
    def days_a_year(self) -> int:
        return 365 if "24/7" in (getattr(self, name) for name in self.calendar_fields) else 252

    def direction(self, instrument: str) -> int:
        """−1 if the facts hold the instrument turned round, so that its return has the other sign."""
        return 1

    def book(self) -> dict[str, float]:
        """The positions, under the names that the facts have."""
        book: dict[str, float] = defaultdict(float)
        for name, weight in sorted(self.positions.items()):
            book[self.spelled(name)] += self.direction(name) * weight
        return dict(book)

    @model_validator(mode="after")
    def _holds_something(self) -> Self:
        if self.positions and not any(self.book().values()):
            raise ValueError("the book's positions add up to nothing")
        return self
