"""The page as a WSGI application. It only reads."""

import time
from collections.abc import Iterable
from datetime import date
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.routing import Map, Rule
from werkzeug.utils import redirect

from corrwatch.alerts.catalogue import CATALOGUE
from corrwatch.archive.facts import LAST_DAY
from corrwatch.clock import DAY, SECOND, to_date, to_datetime, to_day
from corrwatch.page.assets import Document, assets
from corrwatch.page.cache import PageCache
from corrwatch.page.day import day_page, matrix_figures, open_day
from corrwatch.page.history import ReadingHistory, chart_figures
from corrwatch.page.overview import overview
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
        "/history/<market>": "history",
        "/day/<market>/<name>": "day",
        "/runbook": "runbook",
        "/static/<name>": "asset",
    }.items()
)


def make_app(view: ServiceView) -> WSGIApplication:
    return _Page(view)


class _Page:
    """Every link is relative, so that the page also works under a reverse proxy's prefix."""

    def __init__(self, view: ServiceView) -> None:
        self._view = view
        self._histories = PageCache[ReadingHistory](len(view.markets))
        self._plots = PageCache[Document](len(view.markets))
        self._days = PageCache[Document](DAYS_KEPT)
        self._front = PageCache[Document](1)
        self._templates = templates("corrwatch.page")
        self._templates.globals |= {"view": view, "catalogue": CATALOGUE, "assets": assets}
        self._templates.filters |= {"date": to_date, "datetime": to_datetime}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        try:
            method, arguments = _ROUTES.bind_to_environ(environ).match()
            response = getattr(self, method)(request, **arguments)
        except NotFound as error:
            page = self._render("missing.html", "../" * (request.path.count("/") - 1), why=error.description)
            response = page.respond(request, status=404)
        except HTTPException as error:
            response = error.get_response()
        response.headers.update(_HEADERS)
        body: Iterable[bytes] = response(environ, start_response)
        return body

    def front(self, request: Request) -> Response:
        now = time.time_ns()

        def build() -> Document:
            histories = {market: self._history(market) for market in self._view.markets}
            recent = self._view.archive.alerts.recent(RECENT_ALERTS)
            return self._render("front.html", "", page=overview(self._view, histories, now), recent=recent)

        return self._front.get("/", now // SECOND, build).respond(request)

    def history(self, request: Request, market: str) -> Response:
        """The front page's plots of one market. They are apart since they are large and change seldom."""
        history, view = self._history(market), self._view
        info = view.markets[market]

        def build() -> Document:
            latest = history.before(LAST_DAY)
            opened = None if latest is None else open_day(view, info, latest)
            charts, matrices = chart_figures(info, history), matrix_figures(opened) if opened else []
            return self._render(
                "history.html", "", info=info, latest=latest, charts=charts, matrices=matrices
            )

        return self._plots.get(market, history.revision, build).respond(request)

    def day(self, request: Request, market: str, name: str) -> Response:
        history, info = self._history(market), self._view.markets[market]
        if "date" in request.args:  # From the date picker.
            return redirect(str(to_date(_parse_day(request.args["date"]))))
        if name == "latest":
            # The cached history can be a moment behind the alert whose link this is.
            latest = self._view.archive.records.latest(market)
            day = latest.day if latest else time.time_ns() // DAY
        else:
            day = _parse_day(name)

        def build() -> Document:
            page = day_page(self._view, info, history, day)
            return self._render("day.html", "../../", info=info, day=day, history=history, page=page)

        return self._days.get((market, day), history.revision, build).respond(request)

    def runbook(self, request: Request) -> Response:
        up = {active.entry.name for active in self._view.active_alerts()}
        return self._render("runbook.html", "", up=up).respond(request)

    def asset(self, request: Request, name: str) -> Response:
        if name not in assets():
            raise NotFound
        return assets()[name].respond(request, immutable=request.args.get("v") == assets()[name].digest)

    def _history(self, market: str) -> ReadingHistory:
        view = self._view
        if market not in view.markets:
            raise NotFound(f"This service watches {', '.join(view.markets)}, and no market called {market}.")
        revision = view.status[market].revision
        return self._histories.get(
            market, revision, lambda: ReadingHistory.read(view.archive, view.markets[market], revision)
        )

    def _render(self, template: str, root: str, **values: object) -> Document:
        return Document.of(self._templates.get_template(template).render(root=root, **values))


def _parse_day(text: str) -> int:
    try:
        return to_day(date.fromisoformat(text))
    except ValueError:
        raise NotFound(f"{text} is not a date such as 2020-03-16.") from None
