"""Whom the service notifies by itself, and of what."""

import re
from collections.abc import Iterator
from datetime import time
from typing import Annotated, Any, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import NoDecode

from corrwatch.alerts.catalogue import Severity
from corrwatch.settings.tables import Names, SettingsTable, split_names


def _addresses(value: Any) -> Any:
    """An address can hold commas of its own, so only one before a scheme divides.

    >>> _addresses("mailto://host?to=a@x.org,b@x.org, ntfy://desk json://host")
    ['mailto://host?to=a@x.org,b@x.org', 'ntfy://desk', 'json://host']
    """
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return re.split(r"(?<![\s,])[\s,]+(?=\w+://)", value.strip())
    return split_names(value)


def _page_address(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[\s@?#()<>]", address):
        raise ValueError("write it like https://risk.example.org/corrwatch, with no password or query")
    return address.rstrip("/")


class Route(SettingsTable):
    """Some receivers, and what they get."""

    urls: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_addresses)] = Field(
        (), description="Apprise addresses that the service itself [notifies](notifications.md)."
    )
    severity: Severity = Field("info", description="The lowest severity that they get.")
    watches: Annotated[Names, AfterValidator(lambda names: tuple(map(str.lower, names)))] = Field(
        (), description="The watches that they hear of; by default all."
    )
    brief: bool = Field(False, description="Whether they get the morning brief.")


class NotifySettings(Route):
    routes: dict[str, Route] = Field(
        {}, description="Further receivers, by any name: each a table with the four settings above."
    )
    page_url: Annotated[str, AfterValidator(_page_address)] | None = Field(
        None, description="The page's address as your browser knows it, for links; by default `listen`."
    )
    brief_at: time = Field(
        time(7), description="When the [brief](books.md#the-brief) is sent each day, such as 07:30."
    )
    brief_timezone: ZoneInfo = Field(ZoneInfo("UTC"), description="The zone of that time.")
    failing_seconds: float = Field(
        30, ge=0, description="`delivery_failing` fires when a receiver has failed for this long."
    )

    @model_validator(mode="after")
    def _brief_has_a_receiver(self) -> Self:
        if self.brief_at.tzinfo:
            raise ValueError("write brief_at without a zone, and give that in brief_timezone")
        if "brief_at" in self.model_fields_set and not any(route.brief for _, _, route in self.receivers()):
            raise ValueError("brief_at is set, but no receiver has brief = true")
        return self

    def routes_by_place(self) -> dict[str, Route]:
        return {"notify": self} | {f"notify.routes.{name}": route for name, route in self.routes.items()}

    def receivers(self) -> Iterator[tuple[str, SecretStr, Route]]:
        """Each address with its route, under a name that gives its place in the settings and no secret."""
        for place, route in self.routes_by_place().items():
            for number, url in enumerate(route.urls, start=1):
                yield f"{place}.urls #{number}", url, route
