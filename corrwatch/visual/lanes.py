"""A timeline of alerts, with a lane for each."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from corrwatch.visual.encoding import literal, plottable
from corrwatch.visual.figure import ALERT, INK, MUTED, Figure, Options, Spec, assemble

_HOVER_WIDTH = 60


class Mark(NamedTuple):
    time: np.datetime64
    text: str


class Lane(NamedTuple):
    name: str
    colour: str
    armed: NDArray[np.datetime64]
    """(spans, 2): each start and end, as in `up`."""
    up: NDArray[np.datetime64]
    notices: Sequence[Mark]
    misses: Sequence[Mark]


def lanes(title: str, rows: Sequence[Lane], events: Sequence[Mark], **options: Unpack[Options]) -> Figure:
    """The lanes from the top down, with each event as a line across them."""
    traces = [_marks(events, -0.8, {"symbol": "triangle-down", "size": 9, "color": INK})]
    for row, lane in enumerate(rows):
        traces += [
            _bars(lane.armed, row, {"color": lane.colour, "opacity": 0.1}),
            # The outline keeps an episode of hours visible among twelve years.
            _bars(lane.up, row, {"color": lane.colour, "line": {"color": lane.colour, "width": 1}}),
            _marks(lane.notices, row - 0.3, {"symbol": "diamond", "size": 6, "color": lane.colour}),
            _marks(lane.misses, row, {"symbol": "x", "size": 8, "color": ALERT}),
        ]
    line = {"type": "line", "y0": -0.8, "y1": len(rows) - 0.5, "layer": "below"}
    dotted = {"line": {"color": MUTED, "width": 1, "dash": "dot"}}
    layout = {
        "barmode": "overlay",
        "showlegend": False,
        "shapes": [line | dotted | {"x0": time, "x1": time} for time in traces[0]["x"]],
        "xaxis": {"type": "date", "showgrid": False},
        "yaxis": {
            "tickvals": list(range(len(rows))),
            "ticktext": [literal(lane.name) for lane in rows],
            "range": [len(rows) - 0.5, -1.1 if events else -0.6],
            "fixedrange": True,
            "showgrid": False,
            "zeroline": False,
        },
    }
    return assemble(title, traces, layout, options, size="wide", height=70 + 46 * len(rows))


def _bars(spans: NDArray[np.datetime64], row: int, marker: Spec) -> Spec:
    starts, ends = spans.astype("datetime64[ms]").T
    return {
        "type": "bar",
        "orientation": "h",
        "y": [row] * len(spans),
        "base": plottable(starts),
        "x": (ends - starts).astype(int).tolist(),
        "width": 0.6,
        "marker": marker,
        "hoverinfo": "skip",
    }


def _marks(marks: Sequence[Mark], row: float, marker: Spec) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": plottable(np.array([mark.time for mark in marks], "datetime64[ms]")),
        "y": [row] * len(marks),
        "marker": marker,
        "hovertext": ["<br>".join(map(literal, textwrap.wrap(mark.text, _HOVER_WIDTH))) for mark in marks],
        "hovertemplate": "%{x|%Y-%m-%d %H:%M}<br>%{hovertext}<extra></extra>",
    }
