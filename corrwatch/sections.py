"""What every section of the settings, and every market's, has in common."""

import json
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_settings import NoDecode

from corrwatch.clock import SECOND


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        try:
            return json.loads(value)
        except ValueError:
            raise ValueError('write the list as a,b or as ["a", "b"]') from None
    return [name.strip() for name in value.split(",") if name.strip()]


def flattened(table: Any, prefix: str = "") -> Any:
    """A table of text, though TOML reads an unquoted `a.b` as nested tables, and `1` and `true` by type.

    >>> flattened({"meta": {"live": True}, "type": 1})
    {'meta.live': 'true', 'type': '1'}
    """
    if not isinstance(table, dict):
        return table
    flat = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat.update(flattened(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = str(value).lower() if isinstance(value, bool | int | float) else value
    return flat


def _lower_keys(table: dict[str, str]) -> dict[str, str]:
    return {key.lower(): value for key, value in table.items()}


def _known_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError(f"{name!r} is not a time zone such as Europe/London")
    return name


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
"""A list in the file; in the environment, names with commas between them, or JSON."""
Texts = Annotated[dict[str, str], BeforeValidator(flattened)]
Zone = Annotated[str, AfterValidator(_known_zone)]

_DECODING = ("native_topic", "topics", "start", "fields", "rows", "where", "timezone", "aliases", "exchange")


class SettingsTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class MarketSettings(SettingsTable):
    """Where a market's rows come from. A subclass adds the numbers of its method.

    The subclass sets the default of `native_topic`, and may change other defaults.
    """

    floors: ClassVar[tuple[str, ...]] = ()
    """The settings below whose value a row is not stored."""

    native_topic: str = Field(description="The topic in corrwatch's own format, which feeds write to.")
    topics: Names = Field((), description="Your own topics, read through the mapping if there is one.")
    start: Literal["earliest", "latest"] = Field(
        "earliest", description="Where to start in a topic that was never read."
    )
    fields: Annotated[Texts, AfterValidator(_lower_keys)] = Field(
        {}, description="Mapping: the path of each column in your messages."
    )
    rows: str | None = Field(None, description="Mapping: the path to the list of rows in a message.")
    where: Texts = Field({}, description="Mapping: read only rows with these values at these paths.")
    timezone: Zone = Field("UTC", description="The zone of times that state none.")
    aliases: Texts = Field({}, description="Your name for an instrument, and corrwatch's.")
    include: Names = Field((), description="The instruments to keep; all of them if empty.")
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

    def method_digest(self) -> str:
        """Changes when a setting that readings depend on does, or the content of a file that one names."""
        digest = blake2b(digest_size=16)
        sources = set(MarketSettings.model_fields) - {"include"}
        for name, value in self:
            if name not in sources:
                digest.update(name.encode())
                digest.update(value.read_bytes() if isinstance(value, Path) else repr(value).encode())
        return digest.hexdigest()

    def intake_digest(self) -> str:
        """Differs between two processes that would make different facts of the same messages."""
        rules = self.model_dump_json(include={*_DECODING, *self.filters()})
        return blake2b(rules.encode(), digest_size=8).hexdigest()

    def filters(self) -> dict[str, Any]:
        """The settings by which sound rows are left out of the archive."""
        return {name: getattr(self, name) for name in ("include", *self.floors)}

    def looser_than(self, filters: dict[str, Any]) -> list[str]:
        """The settings that now admit rows which these `filters` left out."""
        wider = filters["include"] and not (self.include and set(self.include) <= set(filters["include"]))
        lower = [name for name in self.floors if getattr(self, name) < filters[name]]
        return ["include", *lower] if wider else lower
