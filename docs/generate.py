"""Writes the reference pages from the code that they describe: `make docs`."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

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


def section(title: str, model: type[BaseModel], skip: Iterable[str] = ()) -> Iterator[str]:
    fields = {name: field for name, field in model.model_fields.items() if name not in skip}
    nested = {
        name: field.annotation
        for name, field in fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
    }
    rows = [(f"`{n}`", default(field), field.description) for n, field in fields.items() if n not in nested]
    yield f"## `[{title}]`" if title else "## Top level"
    yield table(("Setting", "Default", "Meaning"), rows)
    for name, inner in nested.items():
        yield from section(f"{title}.{name}".lstrip("."), inner)


def settings() -> Iterator[str]:
    yield from section("", ServiceSettings)
    yield "## Every market"
    yield table(("Setting", "Default", "Meaning"), map(shared_row, MarketSettings.model_fields))
    for name, kind in KINDS.items():
        yield from section(name, kind.settings, MarketSettings.model_fields)
    yield from section("watches.NAME", WatchTable)


def shared_row(name: str) -> tuple[str, str, str | None]:
    defaults = {kind.name: default(kind.settings.model_fields[name]) for kind in KINDS.values()}
    distinct = set(defaults.values())
    shown = (
        distinct.pop() if len(distinct) == 1 else ", ".join(f"{m} {value}" for m, value in defaults.items())
    )
    return f"`{name}`", shown, MarketSettings.model_fields[name].description


def metrics() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, Archive(folder, writable=True) as archive:
        view = ServiceView.of(archive, settings_from(KINDS, data_dir=folder))
        families = [family for family in registry_of(view).collect() if family.name.startswith("corrwatch_")]
    titles = {name: kind.title for name, kind in KINDS.items()} | {"alert": "Alerts", "score": "Alerts"}
    groups: dict[str, list[tuple[str, str, str]]] = {}
    for family in families:
        name = family.name + ("_total" if family.type == "counter" else "")
        labels = ", ".join(f"`{label}`" for label in family.label_names)
        title = titles.get(name.split("_")[1], "The service")
        groups.setdefault(title, []).append((f"`{name}`", labels, family.documentation))
    for title in sorted(groups, key=lambda title: title == "The service"):
        yield f"## {title}"
        yield table(("Metric", "Labels", "Meaning"), groups[title])


def runbook() -> Iterator[str]:
    entries = settings_from(KINDS).catalogue.values()
    yield table(
        ("Alert", "Severity", "Title"), [(f"[`{e.name}`](#{e.name})", e.severity, e.title) for e in entries]
    )
    for entry in entries:
        yield f"## {entry.name}"
        yield entry.meaning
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
