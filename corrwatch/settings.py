"""The settings: one frozen model, filled from `corrwatch.toml` and the environment."""

import logging
import os
import tomllib
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from connectors.errors import InputError
from connectors.files.text import read_text
from corrwatch.alerts.catalogue import CATALOGUE, Severity
from corrwatch.feed_settings import FeedSettings
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.sections import MarketSettings, Names, SettingsTable, flattened

log = logging.getLogger(__name__)

DEFAULT_FILE = Path("corrwatch.toml")
PREFIX = "CORRWATCH_"


def _dotted(properties: dict[str, SecretStr]) -> dict[str, SecretStr]:
    """The environment has no dots."""
    return {key if "." in key else key.replace("_", "."): value for key, value in properties.items()}


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list) else value


def host_and_port(address: str) -> str:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("write it as host:port, such as 127.0.0.1:9464")
    return address


def _known_alert(name: str) -> str:
    if name not in CATALOGUE:
        raise ValueError(f"there is no such alert; the alerts are {', '.join(CATALOGUE)}")
    return name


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

    def client_config(self) -> dict[str, str]:
        return {"bootstrap.servers": self.brokers, **_revealed(self.properties)}

    def registry_config(self) -> dict[str, str]:
        return _revealed(self.schema_registry)


def _revealed(properties: dict[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in properties.items()}


class AlertSettings(SettingsTable):
    severity: dict[Annotated[str, AfterValidator(_known_alert)], Severity | Literal["off"]] = Field(
        {}, description="By alert: `critical`, `warning`, `info` or `off`."
    )
    hold_seconds: float = Field(900, gt=0, description="The least time that a market's alert stays up.")
    lag_messages: int = Field(100_000, gt=0, description="`consumer_lag` fires above this many unread.")
    lag_seconds: float = Field(300, ge=0, description="How long that lag must last.")
    rejected_share: float = Field(
        0.01, gt=0, le=1, description="`rejected_rows` fires above this share of the last 15 minutes' rows."
    )
    overdue_seconds: float = Field(
        6 * 3600, gt=0, description="How long after its close a reading is overdue."
    )
    disk_free_bytes: int = Field(2 * 10**9, ge=0, description="`disk_nearly_full` fires below this.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        nested_model_default_partial_update=False,
        frozen=True,
        extra="forbid",
        hide_input_in_errors=True,
    )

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
        description="Processes for embeddings and refits; by default one a core, four at most.",
    )
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    xrp: XrpSettings = Field(default_factory=XrpSettings)
    fx: FxSettings = Field(default_factory=FxSettings)
    equity: EquitySettings = Field(default_factory=EquitySettings)
    feeds: FeedSettings = Field(default_factory=FeedSettings)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """The file comes in as arguments, and the environment overrules it."""
        return env_settings, init_settings

    def market(self, name: str) -> MarketSettings:
        section: MarketSettings = getattr(self, name)
        return section

    def changed(self, market: str, assignments: Iterable[str]) -> Self:
        """These settings with `key=value` assignments made to one market's section."""
        section = self.market(market)
        values = {name: getattr(section, name) for name in section.model_fields_set}
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            if not equals:
                raise InputError(f"--set {assignment}: write it as key=value.")
            values[key.strip().lower().removeprefix(f"{market}.")] = value.strip()
        try:
            return self.model_copy(update={market: type(section).model_validate(values)})
        except ValidationError as error:
            raise _explained(error, type(section), "--set") from None


def load_settings(file: Path | None = None) -> Settings:
    """Read the named file, or else `corrwatch.toml` if there is one, and then the environment."""
    if file is None and DEFAULT_FILE.exists():
        file = DEFAULT_FILE
    _warn_of_stray_variables()
    try:
        return Settings(**(_lowered(tomllib.loads(read_text(file)), Settings) if file else {}))
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{file} cannot be read as TOML: {error}.") from None
    except SettingsError as error:
        raise InputError(f'The environment: {error}; write a table as JSON, like {{"time": "ts"}}.') from None
    except ValidationError as error:
        raise _explained(
            error, Settings, f"{file} or the environment" if file else "The environment"
        ) from None


def _warn_of_stray_variables() -> None:
    """Pydantic refuses only those within a section. Others may be innocent: Kubernetes adds some."""
    known = {f"{PREFIX}{name}".upper() for name in ("config", *Settings.model_fields)}
    for name in os.environ:
        if name.upper().startswith(PREFIX) and name.upper().partition("__")[0] not in known:
            similar = get_close_matches(name.upper(), list(_variables(Settings, PREFIX)), n=1, cutoff=0.85)
            hint = f" Did you mean {similar[0]}?" if similar else ""
            log.warning("%s is not a setting, and is ignored.%s", name, hint)


def _variables(model: type[BaseModel], prefix: str) -> Iterator[str]:
    for name in model.model_fields:
        variable, section = prefix + name.upper(), _section(model, name)
        yield from _variables(section, f"{variable}__") if section else [variable]


def _section(model: type[BaseModel], name: object) -> type[BaseModel] | None:
    field = model.model_fields.get(str(name))
    kind = field.annotation if field else None
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _lowered(values: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Letter case is free in the names of settings, as it is in the environment, but not in their values."""
    lowered = {}
    for key, value in values.items():
        if key.lower() in lowered:
            raise InputError(f"The settings file has {key} twice, in different letter case.")
        section = _section(model, key.lower())
        lowered[key.lower()] = _lowered(value, section) if section and isinstance(value, dict) else value
    return lowered


def _explained(error: ValidationError, model: type[BaseModel], origin: str) -> InputError:
    """Name the first faulty setting, but never its value, which may be a secret."""
    fault = error.errors()[0]
    path = [str(step) for step in fault["loc"] if step != "[key]"]
    if fault["type"] != "extra_forbidden":
        return InputError(f"{origin}: {'.'.join(path)}: {fault['msg'].removeprefix('Value error, ')}.")
    for step in path[:-1]:
        model = _section(model, step) or model
    similar = get_close_matches(path[-1], model.model_fields, n=1)
    hint = f" Did you mean {similar[0]}?" if similar else ""
    return InputError(f"{origin}: there is no setting {'.'.join(path)}.{hint}")
