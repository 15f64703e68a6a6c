"""Figures, tables and reports as HTML. Templates escape everything that they are given."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from corrwatch.visual.encoding import strict_json
from corrwatch.visual.report import Report
from corrwatch.visual.tables import Link, Multigraph, display


def templates(*packages: str) -> jinja2.Environment:
    """The templates of these packages, together with the shared ones."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, "corrwatch.visual")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies |= {"json.dumps_function": strict_json, "json.dumps_kwargs": {}}
    environment.filters["display"] = display
    environment.tests["link"] = lambda cell: isinstance(cell, Link)
    environment.tests["multigraph"] = lambda cell: isinstance(cell, Multigraph)
    return environment


def static_text(name: str, package: str = "corrwatch.visual") -> str:
    return (files(package) / "static" / name).read_text(encoding="utf-8")


def plotly_js() -> str:
    """The copy of plotly.js that comes with the plotly package, so that nothing is fetched from the web."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def _inline_source(text: str) -> str:
    """The entry of a Content-Security-Policy that allows exactly this inline script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def render_report(report: Report, provenance: Sequence[str] = (), *, simulated: bool = False) -> str:
    """One HTML file that needs nothing else. `provenance` says how it was made, in the footer."""
    scripts = [plotly_js(), "".join(map(static_text, ("plots.js", "tables.js", "print.js")))]
    return (
        templates()
        .get_template("report.html")
        .render(
            report=report,
            sections=list(report.sections()),
            provenance=provenance,
            simulated=simulated,
            style="".join(map(static_text, ("theme.css", "plots.css", "print.css"))),
            scripts=scripts,
            script_sources=" ".join(map(_inline_source, scripts)),
        )
    )
