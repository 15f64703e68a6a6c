"""`/api/v1`: the watches, their readings and the alerts, as JSON or as the CSV of `export`."""

import io
from typing import Any

import msgspec
from werkzeug import Request
from werkzeug.exceptions import BadRequest, NotFound

from connectors.errors import InputError
from corrwatch import export
from corrwatch.archive.facts import LAST_DAY
from corrwatch.markets.stored import day_range
from corrwatch.page.assets import Document
from corrwatch.page.cards import alerts_up
from corrwatch.settings.watches import Watch
from corrwatch.view import ServiceView

_RANGE = ("from", "to", "format")


def watches(view: ServiceView, request: Request) -> Document:
    """A row for each watch: whether it can be trusted now, what is up, and its latest reading."""
    check_parameters(request, "watch", "format")
    chosen, active = request.args.get("watch"), view.active_alerts()
    rows: list[dict[str, Any]] = []
    for watch in [_watch(view, chosen)] if chosen else view.settings.watches.values():
        latest, readiness = view.archive_of(watch).records.latest(), view.watches[watch.name].readiness
        header, *last = export.readings(view.archive, watch, *[latest.day if latest else LAST_DAY] * 2)
        notices = view.archive_of(watch).alerts.between()
        up = {one.entry.name: one.severity for one in alerts_up(view, watch, notices, active)}
        rows.append(
            {
                "watch": watch.name,
                "market": watch.market.name,
                "kind": watch.kind.name,
                "state": readiness and readiness.state,
                "cause": (readiness and readiness.cause) or None,
                "alerts": up,
                "reading": dict(zip(map(str, header), last[0], strict=True)) if last else None,
            }
        )
    if _format(request) == "json":
        return json_document(rows)
    columns = ["watch", "market", "kind", "state", "cause", "alerts"]
    flat = ([*(row[name] for name in columns[:-1]), "; ".join(row["alerts"])] for row in rows)
    return _document(iter([columns, *flat]), request)


def readings(view: ServiceView, request: Request, name: str) -> Document:
    check_parameters(request, *_RANGE)
    return _document(export.readings(view.archive, _watch(view, name), *days_asked(request)), request)


def alerts(view: ServiceView, request: Request) -> Document:
    check_parameters(request, "watch", "alert", *_RANGE)
    watch, alert = request.args.get("watch"), request.args.get("alert")
    try:
        table = export.alerts(view.archive, view.settings, *days_asked(request), watch=watch, alert=alert)
    except InputError as error:
        raise NotFound(str(error)) from None
    return _document(table, request)


def days_asked(request: Request) -> tuple[int, int]:
    """The first and last day of `from` and `to`."""
    start, end = (request.args.get(name) or None for name in ("from", "to"))
    try:
        first, last = day_range(start, end)
    except ValueError:
        raise BadRequest("Write from and to as dates, such as 2020-03-16.") from None
    if first > last:
        raise BadRequest(f"The range starts on {start}, after its end on {end}.")
    return first, last


def json_document(content: object) -> Document:
    return Document.of(msgspec.json.encode(content).decode(), "application/json")


def _watch(view: ServiceView, name: str) -> Watch:
    try:
        return view.settings.watch(name)
    except InputError as error:
        raise NotFound(str(error)) from None


def check_parameters(request: Request, *known: str) -> None:
    """A misspelt filter must not pass for one that matched everything."""
    if unknown := sorted(request.args.keys() - set(known)):
        raise BadRequest(f"There is no parameter {unknown[0]}; this address takes {', '.join(known)}.")


def _format(request: Request) -> str:
    if (asked := request.args.get("format", "json")) not in ("json", "csv"):
        raise BadRequest("The format is json or csv.")
    return asked


def _document(table: export.Table, request: Request) -> Document:
    if _format(request) == "json":
        header = next(table)
        return json_document([dict(zip(header, row, strict=True)) for row in table])
    text = io.StringIO()
    export.write_csv(table, text)
    return Document.of(text.getvalue(), "text/csv")
