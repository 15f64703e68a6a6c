"""Responses that are compressed once and can be revalidated, and the page's scripts and styles."""

import gzip
from dataclasses import dataclass
from functools import cache

from werkzeug import Request, Response
from werkzeug.http import generate_etag

from corrwatch.visual.rendering import plotly_js, static_text

_FOREVER = "public, max-age=31536000, immutable"
_SCRIPTS = ("days.js", "live.js")


@dataclass(frozen=True)
class Document:
    """A body that is ready to send."""

    content_type: str
    zipped: bytes
    digest: str

    @classmethod
    def of(cls, text: str, content_type: str = "text/html") -> "Document":
        body = text.encode()
        return cls(content_type, gzip.compress(body, compresslevel=5), generate_etag(body)[:16])

    def respond(self, request: Request, *, immutable: bool = False, status: int = 200) -> Response:
        zipped = bool(request.accept_encodings["gzip"])
        response = Response(self.zipped if zipped else gzip.decompress(self.zipped), status)
        response.content_type = f"{self.content_type}; charset=utf-8"
        response.headers["Cache-Control"] = _FOREVER if immutable else "no-cache"
        response.headers["Vary"] = "Accept-Encoding"
        if zipped:
            response.content_encoding = "gzip"
        if status == 200:
            response.set_etag(self.digest, weak=True)
            response.make_conditional(request)
        return response


@cache
def assets() -> dict[str, Document]:
    """By file name. Built on the first visit, so a service that nobody looks at does not pay for them."""
    style = static_text("theme.css") + static_text("plots.css") + static_text("page.css", "corrwatch.page")
    script = static_text("plots.js") + "".join(static_text(name, "corrwatch.page") for name in _SCRIPTS)
    return {
        "plotly.js": Document.of(plotly_js(), "text/javascript"),
        "page.js": Document.of(script, "text/javascript"),
        "page.css": Document.of(style, "text/css"),
        "icon.svg": Document.of(static_text("icon.svg", "corrwatch.page"), "image/svg+xml"),
    }
