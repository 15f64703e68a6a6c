"""What the tables of the settings have in common."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict
from pydantic_settings import NoDecode


def split_names(value: Any) -> Any:
    if isinstance(value, int):  # The environment's 7203, for a table without a model.
        return [str(value)]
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


def _table_from_json(value: Any) -> Any:
    if not isinstance(value, str) or not value.lstrip().startswith("{"):
        return value
    try:
        return json.loads(value)
    except ValueError:
        raise ValueError('write a table as JSON, like {"time": "ts"}') from None


def _known_zone(name: str) -> str:
    from connectors.decoding.times import is_zone  # It brings Arrow, which most settings do not need.

    if not is_zone(name):
        raise ValueError(f"{name!r} is not a time zone such as Europe/London")
    return name


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(split_names)]
"""A list in the file; in the environment, names with commas between them, or JSON."""
Texts = Annotated[dict[str, str], BeforeValidator(flattened)]
UntypedTable = dict[str, Annotated[Any, BeforeValidator(_table_from_json)]]
"""A table whose model depends on what it holds, so that pydantic leaves the environment's JSON as text."""
Zone = Annotated[str, AfterValidator(_known_zone)]


class SettingsTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)
