"""A figure, and the options and colours that all plot builders share.

Figures are plain plotly.js specifications, since plotly's Python objects are slow to import and build.
Colours are names of variables in static/theme.css, which the browser resolves for its light or dark mode.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

import numpy as np

from corrwatch.visual.encoding import literal, plottable

Spec = dict[str, Any]
Size = Literal["wide", "half", "third"]

ALERT = "var(--critical)"
THRESHOLD = "var(--warning)"
MUTED = "var(--muted)"
INK = "var(--ink)"

SERIES_COLOURS = 12
_CALM_TO_STRESSED = np.array([(59, 125, 216), (42, 169, 160), (217, 182, 58), (235, 129, 52), (214, 58, 74)])


@dataclass(frozen=True)
class Figure:
    """A titled plot, or a grid of small ones (`panels`). Made by the builders in `plots` and `matrices`."""

    title: str
    traces: Sequence[Spec] = ()
    layout: Spec = field(default_factory=dict)
    caption: str = ""
    size: Size = "wide"
    height: int = 300
    hindsight: bool = False
    panels: Sequence["Figure"] = ()

    @property
    def is_empty(self) -> bool:
        """Whether it is made of lines or points, and none of them has a value."""
        return not self.panels and all(
            trace["type"] == "scatter" and not np.isfinite(np.array(trace["y"], float)).any()
            for trace in self.traces
        )

    @property
    def spec(self) -> Spec:
        return {"data": self.traces, "layout": self.layout, "height": self.height}


class Options(TypedDict, total=False):
    """The keyword arguments that every builder takes."""

    caption: str
    """A sentence under the title on how to read the plot."""
    x_title: str
    y_title: str
    y_format: str
    """Such as `.1%`."""
    log_x: bool
    log_y: bool
    levels: Mapping[str, float]
    """Named horizontal rules, such as a fixed threshold."""
    marks: Mapping[str, Any]
    """Named vertical rules, at a number or a date."""
    size: Size
    """The share of a row that the figure takes on a wide screen."""
    height: int
    hindsight: bool
    """Flags this one figure, in a section that is otherwise free of hindsight."""


def series_colour(index: int) -> str:
    """The theme's colour for the series at this position."""
    return f"var(--series-{index % SERIES_COLOURS + 1})"


def state_colour(state: int, count: int) -> str:
    """The colour of a state in 1..count, from blue (calm) to red (stressed).

    >>> state_colour(1, 5), state_colour(5, 5)
    ('#3b7dd8', '#d63a4a')
    """
    stops = np.linspace(1, max(count, 2), len(_CALM_TO_STRESSED))
    return "#" + "".join(f"{round(np.interp(state, stops, channel)):02x}" for channel in _CALM_TO_STRESSED.T)


def assemble(
    title: str, traces: Sequence[Spec], layout: Spec, options: Options, *, size: Size, height: int = 300
) -> Figure:
    """Apply the shared options to a builder's traces and layout. `size` and `height` are its defaults."""
    rules = [_rule(name, "y", at) for name, at in options.get("levels", {}).items()]
    rules += [_rule(name, "x", at) for name, at in options.get("marks", {}).items()]
    if options.get("marks") and not layout.get("showlegend"):
        # With no legend above the plot, the marks' labels go there, clear of the data.
        layout = layout | {"margin": {"t": 22}}
        for rule in rules[-len(options["marks"]) :]:
            rule["label"] |= {"xanchor": "center", "yanchor": "bottom"}
    layout = layout | {
        "xaxis": layout.get("xaxis", {}) | _axis(options.get("x_title"), options.get("log_x", False)),
        "yaxis": layout.get("yaxis", {}) | _axis(options.get("y_title"), options.get("log_y", False)),
        "shapes": [*layout.get("shapes", ()), *rules],
    }
    if spec := options.get("y_format"):
        layout["yaxis"] |= {"tickformat": spec, "hoverformat": spec}
    return Figure(
        title,
        traces,
        layout,
        caption=options.get("caption", ""),
        size=options.get("size", size),
        height=options.get("height", height),
        hindsight=options.get("hindsight", False),
    )


def _axis(title: str | None, log: bool) -> Spec:
    axis: Spec = {"title": {"text": literal(title)}} if title else {}
    return axis | {"type": "log"} if log else axis


def _rule(name: str, axis: Literal["x", "y"], at: object) -> Spec:
    across = "y" if axis == "x" else "x"
    colour = MUTED if axis == "x" else THRESHOLD
    (position,) = plottable([at])
    return {
        "type": "line",
        f"{axis}0": position,
        f"{axis}1": position,
        f"{across}ref": "paper",
        f"{across}0": 0,
        f"{across}1": 1,
        "line": {"color": colour, "width": 1.2, "dash": "dot"},
        "label": {
            "text": literal(name),
            "textposition": "end",
            "textangle": 0,
            "xanchor": "left" if axis == "x" else "right",
            "yanchor": "top" if axis == "x" else "bottom",
            "font": {"color": colour, "size": 11},
        },
    }
