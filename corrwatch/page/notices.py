"""The record of alerts, filtered and cut into pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from werkzeug import Request
from werkzeug.exceptions import BadRequest, NotFound

from connectors.errors import InputError
from corrwatch.archive.alerts import Logged
from corrwatch.export import find_alerts
from corrwatch.page.api import check_parameters, days_asked
from corrwatch.view import ServiceView

PER_PAGE = 100
_FILTERS = ("watch", "alert", "from", "to")


@dataclass(frozen=True)
class NoticePage:
    filters: dict[str, str]
    total: int
    number: int
    notices: Sequence[Logged]
    """This page's, newest first."""

    @property
    def count(self) -> int:
        """Of pages."""
        return -(-self.total // PER_PAGE)

    def query(self, **more: object) -> str:
        return urlencode(self.filters | more)


def notice_page(view: ServiceView, request: Request) -> NoticePage:
    check_parameters(request, *_FILTERS, "page")
    filters = {name: request.args[name].lower() for name in _FILTERS if request.args.get(name)}
    if (number := request.args.get("page", 0 if "page" in request.args else 1, int)) < 1:
        raise BadRequest("The page is a number from 1 up.")
    try:
        found = find_alerts(
            view.archive, view.settings, *days_asked(request), filters.get("watch"), filters.get("alert")
        )
    except InputError as error:
        raise NotFound(str(error)) from None
    return NoticePage(filters, len(found), number, found[::-1][(number - 1) * PER_PAGE :][:PER_PAGE])
