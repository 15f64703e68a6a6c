"""From `corrwatch.toml` and the environment to the settings."""

import logging
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, create_model
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from connectors.errors import InputError
from connectors.files.text import read_text
from corrwatch.alerts.catalogue import Entry, catalogue_of
from corrwatch.markets.kind import Kind
from corrwatch.settings.errors import did_you_mean, explaining, table_in
from corrwatch.settings.service import ServiceSettings, Settings
from corrwatch.settings.tables import UntypedTable
from corrwatch.settings.watches import Market, Watch, check_name, market_of, watch_of

log = logging.getLogger(__name__)

DEFAULT_FILE = Path("corrwatch.toml")
PREFIX = "CORRWATCH_"

_NAMED_TABLES = ("markets", "watches")


class _Tables(ServiceSettings):
    """The settings as they are written. Each kind adds a table of its name, for its default market."""

    markets: dict[str, UntypedTable] = Field({})
    watches: dict[str, UntypedTable] = Field({})


class _Environment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        nested_model_default_partial_update=False,
    )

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


def load_settings(kinds: Mapping[str, Kind], file: Path | None = None) -> Settings:
    """Read the named file, or else `corrwatch.toml` if there is one, and then the environment."""
    if file is None and DEFAULT_FILE.exists():
        file = DEFAULT_FILE
    model = _model(kinds, _Environment, _Tables)
    for variable, hint in stray_variables(kinds).items():
        log.warning("%s is not a setting, and is ignored.%s", variable, hint)
    origin = f"{file} or the environment" if file else "The environment"
    try:
        with explaining(model, origin):
            tables = model(**(_lowered(tomllib.loads(read_text(file)), model) if file else {}))
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{file} cannot be read as TOML: {error}.") from None
    except SettingsError as error:
        raise InputError(f'The environment: {error}; write a table as JSON, like {{"time": "ts"}}.') from None
    return _resolved(tables, kinds, origin)


def settings_from(kinds: Mapping[str, Kind], **tables: Any) -> Settings:
    """The settings that a file with these tables would give, whatever the environment says."""
    model = _model(kinds, _Tables)
    with explaining(model, "The settings"):
        return _resolved(model(**tables), kinds, "The settings")


def stray_variables(kinds: Mapping[str, Kind]) -> dict[str, str]:
    """The variables that look like settings and are none, each with a hint.

    Pydantic refuses only those within a table. Others may be innocent: Kubernetes adds some.
    """
    model = _model(kinds, _Tables)
    known = {f"{PREFIX}{name}".upper() for name in ("config", *model.model_fields)}
    return {
        name: did_you_mean(name.upper(), _variables(model, PREFIX), cutoff=0.85)
        for name in sorted(os.environ)
        if name.upper().startswith(PREFIX) and name.upper().partition("__")[0] not in known
    }


def _model(kinds: Mapping[str, Kind], *bases: type[BaseModel]) -> type[Any]:
    tables: dict[str, Any] = {
        name: (kind.settings, Field(default_factory=kind.settings)) for name, kind in kinds.items()
    }
    return create_model("Tables", __base__=bases, **tables)


def _resolved(tables: _Tables, kinds: Mapping[str, Kind], origin: str) -> Settings:
    catalogue, severities = catalogue_of(kind.alerts for kind in kinds.values()), tables.alerts.severity
    _check_alerts(severities, catalogue, f"{origin}: alerts.severity")
    markets = {name: Market(name, kind, getattr(tables, name)) for name, kind in kinds.items()}
    for name, table in tables.markets.items():
        check_name(name, f"{origin}: markets.{name}", markets)
        markets[name] = market_of(name, table, kinds, origin)

    watches = {name: Watch(name, market, market.settings, severities) for name, market in markets.items()}
    for name, table in tables.watches.items():
        check_name(name, f"{origin}: watches.{name}", markets)
        watch = watches[name] = watch_of(name, table, markets, severities, origin)
        own = {entry.name: entry for entry in catalogue.values() if entry.applies_to(watch.kind.name)}
        _check_alerts(table.get("severity", {}), own, f"{origin}: watches.{name}.severity")

    for place, route in tables.notify.routes_by_place().items():
        if unknown := [name for name in route.watches if name not in watches]:
            hint = did_you_mean(unknown[0], watches)
            raise InputError(f"{origin}: {place}.watches: there is no watch {unknown[0]}.{hint}")

    by_market = sorted(watches.values(), key=lambda watch: list(markets).index(watch.market.name))
    return Settings(
        **{name: getattr(tables, name) for name in ServiceSettings.model_fields},
        markets={name: market for name, market in markets.items() if market.settings.enabled},
        watches={watch.name: watch for watch in by_market if watch.settings.enabled},
        switched_off=frozenset(name for name, watch in watches.items() if not watch.settings.enabled),
        catalogue=catalogue,
    )


def _check_alerts(named: Mapping[str, object], known: Mapping[str, Entry], place: str) -> None:
    if unknown := sorted(named.keys() - known.keys()):
        raise InputError(f"{place}.{unknown[0]}: there is no such alert; the alerts are {', '.join(known)}.")


def _variables(model: type[BaseModel], prefix: str) -> Iterator[str]:
    for name in model.model_fields:
        variable, table = prefix + name.upper(), table_in(model, name)
        yield from _variables(table, f"{variable}__") if table else [variable]


def _lowered(values: Any, model: type[BaseModel] | None, levels: int = 1) -> Any:
    """Letter case is free in the names of settings, as it is in the environment, but not in their values.

    Without a `model`, the keys of so many `levels` are names.
    """
    if not isinstance(values, dict) or not levels:
        return values
    lowered = {}
    for key, value in values.items():
        name = key.lower()
        if name in lowered:
            raise InputError(f"The settings file has {key} twice, in different letter case.")
        if model and (table := table_in(model, name)):
            lowered[name] = _lowered(value, table)
        else:
            lowered[name] = _lowered(value, None, 2 if model and name in _NAMED_TABLES else levels - 1)
    return lowered
