"""The page as a WSGI application. It only reads."""

import logging
import secrets
import time
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import date
from functools import partial
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.routing import Map, Rule
from werkzeug.utils import redirect

from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.clock import DAY, MINUTE, SECOND, to_date, to_datetime, to_day
from corrwatch.markets.book import without_risk
from corrwatch.page import api
from corrwatch.page.assets import Document, assets
from corrwatch.page.cache import PageCache
from corrwatch.page.cards import event_time, watch_card
from corrwatch.page.context import ReadingContext
from corrwatch.page.day import context_of, day_page, matrix_figures, open_day
from corrwatch.page.history import ReadingHistory, chart_figures
from corrwatch.page.notices import notice_page
from corrwatch.page.overview import overview
from corrwatch.page.wording import moment, score_stat
from corrwatch.records import Score
from corrwatch.settings.watches import Watch
from corrwatch.view import ServiceView
from corrwatch.visual.rendering import templates

log = logging.getLogger(__name__)

RECENT_ALERTS = 10
PAGES_KEPT = 32
_READINGS_KEPT = 8
_CARD_DAYS = 366
_CONTEXT_SECONDS = 0.15
_RENEWER = ThreadPoolExecutor(1, thread_name_prefix="page")
_RANGES = {"3 months": 92, "1 year": 366, "5 years": 1827}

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
        "/watch/<name>": "watch",
        "/alerts": "alerts",
        "/history/<name>": "history",
        "/day/<name>/<when>": "day",
        "/runbook": "runbook",
        "/api/v1/watches": "api_watches",
        "/api/v1/watches/<name>/readings": "api_readings",
        "/api/v1/alerts": "api_alerts",
        "/static/<file>": "asset",
    }.items()
)


def make_app(view: ServiceView) -> WSGIApplication:
    return _Page(view)


class _Page:
    """Every link is relative, so that the page also works under a reverse proxy's prefix."""

    def __init__(self, view: ServiceView) -> None:
        self._view = view
        self._histories = PageCache[ReadingHistory](len(view.watches))
        self._last_years = PageCache[ReadingHistory](len(view.watches))
        self._contexts = PageCache[ReadingContext | None](len(view.watches))
        self._plots = PageCache[Document](PAGES_KEPT)
        self._days = PageCache[Document](PAGES_KEPT)
        self._alerts = PageCache[Document](PAGES_KEPT)
        self._readings = PageCache[Document](_READINGS_KEPT)
        self._front = PageCache[Document](1, rests=False)  # The verdict must never trail.
        self._renewal: Future[object] | None = None
        self._templates = templates("corrwatch.page")
        self._templates.globals |= {
            "view": view,
            "catalogue": view.settings.catalogue,
            "watches": view.settings.watches,
            "assets": assets,
            "event_time": partial(event_time, view),
            "score_stat": score_stat,
            "Score": Score,
            # A tab that stays open loads afresh when another service takes this one's address.
            "service_id": secrets.token_hex(4),
        }
        self._templates.filters |= {
            "date": to_date,
            "datetime": to_datetime,
            "moment": moment,
            "without_risk": without_risk,
        }

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        try:
            method, arguments = _ROUTES.bind_to_environ(environ).match()
            if "name" in arguments:
                arguments = {**arguments, "name": arguments["name"].lower()}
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
            root = "../" * (request.path.count("/") - 1)
            page = self._render("missing.html", root, heading=error.name.capitalize(), why=error.description)
            return page.respond(request, status=error.code)
        return Response.force_type(error.get_response())

    def front(self, request: Request) -> Response:
        def build() -> Document:
            histories = {name: self._last_year(name) for name in self._view.watches}
            recent = self._view.archive.alerts.recent(RECENT_ALERTS)
            page = overview(self._view, histories)
            contexts = self._ready_contexts([card.watch.name for card in page.cards])
            return self._render("front.html", "", page=page, contexts=contexts, recent=recent)

        return self._front.get("/", time.time_ns() // SECOND, build).respond(request)

    def watch(self, request: Request, name: str) -> Response:
        watch, history = self._watch(name), self._last_year(name)
        card = watch_card(self._view, watch, history, self._view.active_alerts())
        latest = card.current.latest
        page = self._render(
            "watch.html",
            "../",
            watch=watch,
            card=card,
            context=self._context(name),
            recent=self._view.archive_of(watch).alerts.between()[::-1][:RECENT_ALERTS],
            ranges={label: to_date(latest.day - days) for label, days in _RANGES.items()} if latest else {},
            asked=_range_asked(request),
        )
        return page.respond(request)

    def history(self, request: Request, name: str) -> Response:
        """The plots of a watch's page. They are apart since they are large and change seldom."""
        watch, history, days = self._watch(name), self._history(name), api.days_asked(request)

        def build() -> Document:
            shown = history.between(*days)
            latest = int(shown.days[-1]) if len(shown.days) else None
            opened = None if latest is None else open_day(self._view, watch, latest)
            charts = sorted(watch.kind.presentation.charts, key=lambda chart: not chart.alert)
            return self._render(
                "history.html",
                "../",
                watch=watch,
                latest=latest,
                charts=chart_figures(charts, shown, self._view.settings),
                matrices=matrix_figures(opened) if opened else [],
                context=context_of(self._view, watch, latest, opened) if latest and opened else None,
            )

        return self._plots.get((name, days), history.version, build).respond(request)

    def alerts(self, request: Request) -> Response:
        def build() -> Document:
            return self._render("record.html", "", page=notice_page(self._view, request))

        versions = [status.version for status in self._view.watches.values()]
        # The minute is part of it, since an episode can end by the clock alone.
        version = *versions, self._raised(), time.time_ns() // MINUTE
        return self._alerts.get(request.query_string, version, build).respond(request)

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
        mutes = [mute for mute in self._view.mutes() if mute.watch == name]

        def build() -> Document:
            page = day_page(self._view, watch, history, day)
            return self._render("day.html", "../../", watch=watch, day=day, page=page, mutes=mutes)

        return self._days.get((name, day), (history.version, self._raised(name), *mutes), build).respond(
            request
        )

    def runbook(self, request: Request) -> Response:
        up = {active.entry.name for active in self._view.active_alerts()}
        return self._render("runbook.html", "", up=up).respond(request)

    def api_watches(self, request: Request) -> Response:
        return api.watches(self._view, request).respond(request)

    def api_readings(self, request: Request, name: str) -> Response:
        # The version is part of the key, since a program must never get an older answer.
        key = name, request.query_string, name in self._view.watches and self._view.watches[name].version
        return self._readings.get(key, None, partial(api.readings, self._view, request, name)).respond(
            request
        )

    def api_alerts(self, request: Request) -> Response:
        return api.alerts(self._view, request).respond(request)

    def asset(self, request: Request, file: str) -> Response:
        if file not in assets():
            raise NotFound
        return assets()[file].respond(request, immutable=request.args.get("v") == assets()[file].digest)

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

    def _last_year(self, name: str) -> ReadingHistory:
        """Enough for a card, so that the front page does not read decades of every watch."""
        watch, version = self._watch(name), self._view.watches[name].version
        archive = self._view.archive_of(watch)

        def read() -> ReadingHistory:
            first = latest.day - _CARD_DAYS if (latest := archive.records.latest()) else FIRST_DAY
            return ReadingHistory.read(archive, watch, version, first)

        return self._last_years.get(name, version, read)

    def _context(self, name: str) -> ReadingContext | None:
        """That of the newest reading."""
        read = partial(context_of, self._view, self._watch(name), LAST_DAY, None)
        return self._contexts.get(name, self._view.watches[name].version, read)

    def _ready_contexts(self, names: Sequence[str]) -> dict[str, ReadingContext | None]:
        """A context takes a watch's whole history, so one that is not soon ready comes with a later poll."""
        if self._renewal is None or self._renewal.done():
            finished, self._renewal = self._renewal, _RENEWER.submit(lambda: [*map(self._context, names)])
            if finished and (error := finished.exception()):
                log.error("Cannot put a reading in its context", exc_info=error)
            wait([self._renewal], _CONTEXT_SECONDS)
        return {name: self._contexts.last(name) for name in names}

    def _raised(self, name: str | None = None) -> Hashable:
        """The notices that are up. Raising and clearing them changes no watch's version."""
        up = self._view.archive.alerts.up()
        return tuple((one.watch, one.alert.name, one.alert.time) for one in up if name in (None, one.watch))

    def _render(self, template: str, root: str, **values: object) -> Document:
        return Document.of(self._templates.get_template(template).render(root=root, **values))


def _range_asked(request: Request) -> dict[str, str]:
    api.days_asked(request)
    return {name: request.args[name] for name in ("from", "to") if request.args.get(name)}


def _parse_day(text: str) -> int:
    try:
        return to_day(date.fromisoformat(text))
    except ValueError:
        raise NotFound(f"{text} is not a date such as 2020-03-16.") from None
