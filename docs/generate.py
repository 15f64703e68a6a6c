"""Writes the reference pages from the code that they describe: `make docs`."""

import json
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from corrwatch.archive import Archive
from corrwatch.metrics import registry_of
from corrwatch.settings.loading import settings_from
from corrwatch.settings.market import MarketSettings
from corrwatch.settings.service import ServiceSettings
from corrwatch.settings.watches import WatchTable
from corrwatch.view import ServiceView
from flows.markets import KINDS

FOLDER = Path(__file__).parent
MARK = "<!-- `make docs` writes the rest of this page. -->"

Fields = Mapping[str, FieldInfo]


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    names = list(header)
    lines = [names, ["---"] * len(names), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def default(field: FieldInfo) -> str:
    value = field.default
    if (
        field.is_required()
        or field.default_factory
        or isinstance(value, SecretStr)
        or value in (None, (), {})
    ):
        return ""
    return f"`{json.dumps(value, default=str)}`"


def is_table(field: FieldInfo) -> bool:
    return isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)


def section(title: str, models: Mapping[str, Fields], base: Fields | None = None) -> Iterator[str]:
    """One table for several models. A field that they describe alike, or `base` does, has one row."""
    rows: dict[tuple[str, str | None], dict[str, str]] = {}
    for owner, fields in models.items():
        for name, field in fields.items():
            rows.setdefault((name, (base or fields)[name].description), {})[owner] = default(field)
    yield f"## {title}"
    yield table(
        ("Setting", "Default", "Meaning"),
        (row(name, meaning, defaults, len(models)) for (name, meaning), defaults in rows.items()),
    )


def row(name: str, meaning: str | None, defaults: Mapping[str, str], owners: int) -> tuple[object, ...]:
    if len(defaults) == 1 < owners:
        name = f"{next(iter(defaults))}.{name}"
    if len(distinct := set(defaults.values())) == 1:
        return f"`{name}`", distinct.pop(), meaning
    return f"`{name}`", ", ".join(f"{owner} {value}" for owner, value in defaults.items()), meaning


def values(model: type[BaseModel], without: Container[str] = ()) -> Fields:
    fields = model.model_fields.items()
    return {name: field for name, field in fields if not is_table(field) and name not in without}


def tables(model: type[BaseModel]) -> dict[str, Any]:
    return {name: field.annotation for name, field in model.model_fields.items() if is_table(field)}


def settings() -> Iterator[str]:
    yield from section("Top level", {"": values(ServiceSettings)})
    for name, model in tables(ServiceSettings).items():
        yield from section(f"`[{name}]`", {name: values(model)})
        if inner := tables(model):
            yield from section(f"`[{name}.NAME]`", {key: values(one) for key, one in inner.items()})
    shared = MarketSettings.model_fields
    yield from section(
        "Every market",
        {name: {key: kind.settings.model_fields[key] for key in shared} for name, kind in KINDS.items()},
        shared,
    )
    for name, kind in KINDS.items():
        yield from section(f"`[{name}]`", {name: values(kind.settings, without=shared)})
    yield from section("`[watches.NAME]`", {"": values(WatchTable)})


def metrics() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, Archive(folder, writable=True) as archive:
        view = ServiceView.of(archive, settings_from(KINDS, data_dir=folder))
        families = [family for family in registry_of(view).collect() if family.name.startswith("corrwatch_")]
    titles = {name: kind.title for name, kind in KINDS.items()} | {"alert": "Alerts", "score": "Alerts"}
    # The kinds describe a book's metrics alike, so each of those has one row.
    alike: dict[str, list[Any]] = {}
    for family in families:
        alike.setdefault(family.documentation, []).append(family)
    groups: dict[str, list[list[Any]]] = {}
    for same in alike.values():
        title = "Books" if len(same) > 1 else titles.get(same[0].name.split("_")[1], "The service")
        groups.setdefault(title, []).append(same)
    for title in (*(kind.title for kind in KINDS.values()), "Books", "Alerts", "The service"):
        first, *others = (same[0].label_names for same in groups[title])
        common = [label for label in first if all(label in labels for labels in others)]
        yield f"## {title}"
        if common:
            yield f"Each of these is labelled by {', '.join(f'`{label}`' for label in common)}."
        yield table(
            ("Metric", "Meaning"),
            (
                (", ".join(selector(one, common) for one in same), same[0].documentation)
                for same in groups[title]
            ),
        )


def selector(family: Any, without: Container[str]) -> str:
    name = family.name + ("_total" if family.type == "counter" else "")
    labels = ",".join(label for label in family.label_names if label not in without)
    return f"`{name}{{{labels}}}`" if labels else f"`{name}`"


def runbook() -> Iterator[str]:
    for entry in settings_from(KINDS).catalogue.values():
        yield f"## {entry.name}"
        yield f"**{entry.title}** ({entry.severity}). {entry.meaning}"
        yield f"**Rule.** {entry.rule}"
        yield f"**What to do.** {entry.action}"


def pages() -> Iterator[tuple[Path, str]]:
    """Each page with the text that it should have. What stands above the mark is written by hand."""
    for name, parts in {
        "settings": settings(),
        "metrics": metrics(),
        "runbook": runbook(),
    }.items():
        path = FOLDER / f"{name}.md"
        introduction = path.read_text(encoding="utf-8").partition(MARK)[0]
        yield path, introduction + "\n\n".join([MARK, *parts]) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
