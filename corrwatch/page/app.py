"""The page as a WSGI application. It only reads."""

import time
from collections.abc import Iterable
from datetime import date
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.routing import Map, Rule
from werkzeug.utils import redirect

from corrwatch.archive.facts import LAST_DAY
from corrwatch.clock import DAY, SECOND, to_date, to_datetime, to_day
from corrwatch.page import api
from corrwatch.page.assets import Document, assets
from corrwatch.page.cache import PageCache
from corrwatch.page.day import day_page, matrix_figures, open_day
from corrwatch.page.history import ReadingHistory, chart_figures
from corrwatch.page.overview import overview
from corrwatch.settings.watches import Watch
from corrwatch.view import ServiceView
from corrwatch.visual.rendering import templates

RECENT_ALERTS = 30
DAYS_KEPT = 32

# plotly cannot draw without inline styles, and makes heatmaps into images. Neither can reach another host.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
_ROUTES = Map(
    Rule(path, endpoint=method, methods=["GET"])
    for path, method in {
        "/": "front",
        "/history/<name>": "history",
        "/day/<name>/<when>": "day",
        "/runbook": "runbook",
        "/api/v1/watches": "api_watches",
        "/api/v1/watches/<name>/readings": "api_readings",
        "/api/v1/alerts": "api_alerts",
        "/static/<name>": "asset",
    }.items()
)


def make_app(view: ServiceView) -> WSGIApplication:
    return _Page(view)


class _Page:
    """Every link is relative, so that the page also works under a reverse proxy's prefix."""

    def __init__(self, view: ServiceView) -> None:
        self._view = view
        self._histories = PageCache[ReadingHistory](len(view.watches))
        self._plots = PageCache[Document](len(view.watches))
        self._days = PageCache[Document](DAYS_KEPT)
        self._front = PageCache[Document](1)
        self._templates = templates("corrwatch.page")
        self._templates.globals |= {
            "view": view,
            "catalogue": view.settings.catalogue,
            "watches": view.settings.watches,
            "assets": assets,
        }
        self._templates.filters |= {"date": to_date, "datetime": to_datetime}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        try:
            method, arguments = _ROUTES.bind_to_environ(environ).match()
            response = getattr(self, method)(request, **arguments)
        except HTTPException as error:
            response = self._refusal(request, error)
        response.headers.update(_HEADERS)
        body: Iterable[bytes] = response(environ, start_response)
        return body

    def _refusal(self, request: Request, error: HTTPException) -> Response:
        if request.path.startswith("/api/") and error.code in (400, 404):
            return api.json_document({"error": error.description}).respond(request, status=error.code)
        if error.code in (400, 404):
            page = self._render("missing.html", "../" * (request.path.count("/") - 1), why=error.description)
            return page.respond(request, status=error.code)
        return Response.force_type(error.get_response())

    def front(self, request: Request) -> Response:
        now = time.time_ns()

        def build() -> Document:
            histories = {name: self._history(name) for name in self._view.watches}
            recent = self._view.archive.alerts.recent(RECENT_ALERTS)
            return self._render("front.html", "", page=overview(self._view, histories, now), recent=recent)

        return self._front.get("/", now // SECOND, build).respond(request)

    def history(self, request: Request, name: str) -> Response:
        """The front page's plots of one watch. They are apart since they are large and change seldom."""
        watch, history = self._watch(name), self._history(name)

        def build() -> Document:
            latest = history.before(LAST_DAY)
            opened = None if latest is None else open_day(self._view, watch, latest)
            charts = chart_figures(watch.kind.presentation, history)
            matrices = matrix_figures(opened) if opened else []
            return self._render(
                "history.html", "", watch=watch, latest=latest, charts=charts, matrices=matrices
            )

        return self._plots.get(name, history.version, build).respond(request)

    def day(self, request: Request, name: str, when: str) -> Response:
        watch, history = self._watch(name), self._history(name)
        if "date" in request.args:  # From the date picker.
            return redirect(str(to_date(_parse_day(request.args["date"]))))
        if when == "latest":
            # The cached history can be a moment behind the alert whose link this is.
            latest = self._view.archive_of(watch).records.latest()
            day = latest.day if latest else time.time_ns() // DAY
        else:
            day = _parse_day(when)

        def build() -> Document:
            page = day_page(self._view, watch, history, day)
            return self._render("day.html", "../../", watch=watch, day=day, history=history, page=page)

        return self._days.get((name, day), history.version, build).respond(request)

    def runbook(self, request: Request) -> Response:
        up = {active.entry.name for active in self._view.active_alerts()}
        return self._render("runbook.html", "", up=up).respond(request)

    def api_watches(self, request: Request) -> Response:
        return api.watches(self._view, request).respond(request)

    def api_readings(self, request: Request, name: str) -> Response:
        return api.readings(self._view, request, name).respond(request)

    def api_alerts(self, request: Request) -> Response:
        return api.alerts(self._view, request).respond(request)

    def asset(self, request: Request, name: str) -> Response:
        if name not in assets():
            raise NotFound
        return assets()[name].respond(request, immutable=request.args.get("v") == assets()[name].digest)

    def _watch(self, name: str) -> Watch:
        watches = self._view.settings.watches
        if name not in watches:
            raise NotFound(f"This service watches {', '.join(watches)}, and nothing called {name}.")
        return watches[name]

    def _history(self, name: str) -> ReadingHistory:
        watch, version = self._watch(name), self._view.watches[name].version
        return self._histories.get(
            name, version, lambda: ReadingHistory.read(self._view.archive_of(watch), watch, version)
        )

    def _render(self, template: str, root: str, **values: object) -> Document:
        return Document.of(self._templates.get_template(template).render(root=root, **values))


def _parse_day(text: str) -> int:
    try:
        return to_day(date.fromisoformat(text))
    except ValueError:
        raise NotFound(f"{text} is not a date such as 2020-03-16.") from None
