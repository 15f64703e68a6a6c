"""The service's own settings, and all the settings as one frozen model."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf, SecretStr

from connectors.errors import InputError
from corrwatch.alerts.catalogue import Entry, Level, Severity
from corrwatch.records import Alert
from corrwatch.settings.errors import did_you_mean
from corrwatch.settings.feeds import FeedSettings
from corrwatch.settings.notify import NotifySettings
from corrwatch.settings.tables import Names, SettingsTable, flattened
from corrwatch.settings.watches import Market, Watch

_UNDERSCORED = {name.replace("_", "."): name for name in ("log_level", "enabled_events")}
"""The properties of librdkafka that have an underscore of their own, callbacks apart."""


def _dotted(properties: dict[str, SecretStr]) -> dict[str, SecretStr]:
    """The environment has no dots, so there an underscore stands for one."""
    dotted = {key: key if "." in key else key.replace("_", ".") for key in properties}
    return {_UNDERSCORED.get(name, name): properties[key] for key, name in dotted.items()}


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list) else value


def endpoint(address: str) -> tuple[str, int]:
    """The host and the port.

    >>> endpoint("[::1]:9464")
    ('::1', 9464)
    """
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("write it as host:port, such as 127.0.0.1:9464")
    return host.strip("[]"), int(port)


def host_and_port(address: str) -> str:
    endpoint(address)
    return address


def _scheduler(address: str) -> str:
    if not re.fullmatch(r"((tcp|tls)://)?[^/@\s]+:\d{1,5}", address):
        raise ValueError("write it as tls://host:port, or as tcp://host:port for no encryption")
    return address


Properties = Annotated[dict[str, SecretStr], BeforeValidator(flattened), AfterValidator(_dotted)]


class KafkaSettings(SettingsTable):
    brokers: Annotated[str, BeforeValidator(_joined)] = Field(
        "127.0.0.1:9092", description="Bootstrap servers, with commas between them."
    )
    group: str = Field("corrwatch", description="The consumer group that offsets are copied to.")
    properties: Properties = Field({}, description="Any librdkafka property, such as those of SASL and TLS.")
    schema_registry: Properties = Field(
        {}, description="Properties of a Schema Registry client, `url` among them, for Avro topics."
    )
    output_topic: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9._-]{1,249}$",
        description="A topic that gets [each reading and alert](results.md#the-output-topic) as JSON.",
    )

    def client_config(self) -> dict[str, str]:
        return {"bootstrap.servers": self.brokers, **_revealed(self.properties)}

    def registry_config(self) -> dict[str, str]:
        return _revealed(self.schema_registry)


def _revealed(properties: dict[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in properties.items()}


class AlertSettings(SettingsTable):
    severity: dict[str, Level] = Field({}, description="By alert: `critical`, `warning`, `info` or `off`.")
    hold_seconds: float = Field(
        900, gt=0, description="How long each notice is served, and the least time that an alert stays up."
    )
    lag_messages: int = Field(100_000, gt=0, description="`consumer_lag` fires above this many unread.")
    lag_seconds: float = Field(300, ge=0, description="How long that lag must last.")
    rejected_share: float = Field(
        0.01, gt=0, le=1, description="`rejected_rows` fires above this share of the last 15 minutes' rows."
    )
    overdue_seconds: float = Field(
        6 * 3600, gt=0, description="How long after its close a reading is overdue."
    )
    disk_free_bytes: int = Field(2 * 10**9, ge=0, description="`disk_nearly_full` fires below this.")


class ServiceSettings(SettingsTable):
    """The settings that belong to no market."""

    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        Path("corrwatch-data"), description="The folder that holds the archive."
    )
    listen: Annotated[str, AfterValidator(host_and_port)] = Field(
        "127.0.0.1:9464", description="The address of `/metrics`, `/healthz` and the page."
    )
    hosts: Names = Field(
        (), description="Host names under which the page is opened, besides localhost and IP addresses."
    )
    pool_processes: int = Field(
        default_factory=lambda: min(os.cpu_count() or 1, 4),
        gt=0,
        description="Each market's processes for embeddings and refits; by default one a core, four at most.",
    )
    pool_address: Annotated[str, AfterValidator(_scheduler)] | None = Field(
        None,
        description="A [Dask scheduler](operations.md#scale-out) whose workers take the place of those "
        "processes, such as `tls://10.0.0.1:8786`.",
    )
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    notify: NotifySettings = Field(default_factory=NotifySettings)
    feeds: FeedSettings = Field(default_factory=FeedSettings)

    def page_url(self) -> str:
        """The page's address for links, without a slash at its end."""
        host, port = endpoint(self.listen)
        host = {"*": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return self.notify.page_url or (f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")


class Settings(ServiceSettings):
    """All the settings. Markets and watches that are switched off are left out."""

    markets: Mapping[str, InstanceOf[Market]]
    watches: Mapping[str, InstanceOf[Watch]]
    """By market, each market's default watch first."""
    switched_off: frozenset[str]
    catalogue: Mapping[str, InstanceOf[Entry]]
    """Every alert, by name."""

    def market(self, name: str) -> Market:
        """The market that a user names."""
        name = name.lower()
        if name in self.watches and name not in self.markets:
            raise InputError(
                f"{name} is a watch, and its rows belong to the market {self.watch(name).market.name}."
            )
        return self.markets[self._known(name, self.markets, "market")]

    def watch(self, name: str) -> Watch:
        """The watch that a user names."""
        return self.watches[self._known(name.lower(), self.watches, "watch")]

    def watches_of(self, market: str) -> list[Watch]:
        return [watch for watch in self.watches.values() if watch.market.name == market]

    def only(self, markets: Collection[str]) -> Self:
        """These settings for the named markets alone, or for all if none is named."""
        kept = {self.market(name).name for name in markets} or set(self.markets)
        if not kept:
            raise InputError("Every market is switched off.")
        return self.model_copy(
            update={
                "markets": {name: market for name, market in self.markets.items() if name in kept},
                "watches": {name: watch for name, watch in self.watches.items() if watch.market.name in kept},
            }
        )

    def severity(self, watch: str, alert: Alert | str) -> Severity | None:
        """The severity of an alert or a notice of a watch or of the service. None if it is switched off."""
        entry = self.catalogue[alert if isinstance(alert, str) else alert.name]
        if watch in self.watches:
            severity = self.watches[watch].severity(entry)
        else:
            level = self.alerts.severity.get(entry.name, entry.severity)
            severity = None if level == "off" else level
        return severity if isinstance(alert, str) or not severity else alert.lowered(severity)

    def _known(self, name: str, known: Collection[str], noun: str) -> str:
        if name in self.switched_off:
            raise InputError(f"{name} is switched off in the settings, by enabled = false.")
        if name not in known:
            hint = did_you_mean(name, known) or f" The settings have {', '.join(known)}."
            raise InputError(f"There is no {noun} {name}.{hint}")
        return name
