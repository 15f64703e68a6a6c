"""Plot builders. Each takes a title, plain data and the keywords in `figure.Options`, and returns a `Figure`.

Pass names as they are: the builders keep them text. Pass days as dates or `datetime64`, not as day numbers.
NaN and None leave a gap.

>>> days = np.arange("2020-03-02", "2020-03-05", dtype="datetime64[D]")
>>> score, limit = Series("score", days, [3, 9, 4]), Series("threshold", days, [8, 8, 8], "threshold")
>>> [trace["name"] for trace in lines("Anomaly score", [score, limit], y_title="distance").traces]
['score', 'threshold']
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Unpack

import numpy as np

from corrwatch.visual.encoding import Values, literal, plottable
from corrwatch.visual.figure import (
    ALERT,
    INK,
    MUTED,
    THRESHOLD,
    Figure,
    Options,
    Spec,
    assemble,
    series_colour,
    state_colour,
)

Style = Literal["line", "line+points", "points", "steps", "threshold", "reference", "alerts", "minor alerts"]

_STYLES: dict[Style, Spec] = {
    "line": {"mode": "lines", "line": {"width": 1.6}},
    "line+points": {"mode": "lines+markers", "line": {"width": 1.6}, "marker": {"size": 5}},
    "points": {"mode": "markers", "marker": {"size": 6, "opacity": 0.8}},
    "steps": {"mode": "lines", "line": {"width": 1.6, "shape": "hv"}},
    "threshold": {"mode": "lines", "line": {"width": 1.3, "dash": "dot", "color": THRESHOLD}},
    "reference": {"mode": "lines", "line": {"width": 1.3, "dash": "dash", "color": MUTED}},
    "alerts": {
        "mode": "markers",
        "meta": "alerts",
        "marker": {"size": 9, "symbol": "diamond", "color": ALERT, "line": {"color": INK, "width": 0.7}},
    },
    "minor alerts": {
        "mode": "markers",
        "meta": "alerts",
        "marker": {"size": 4.5, "color": "var(--card)", "line": {"color": INK, "width": 0.8}},
    },
}


@dataclass(frozen=True)
class Series:
    """A named run of points. The styles of yardsticks and alerts bring their own colours."""

    name: str
    x: Values
    y: Values
    style: Style = "line"
    error: Values | None = None
    """Half the length of each point's error bar."""
    band: tuple[Values, Values] | None = None
    """The lower and upper edge of a shaded band."""
    notes: Values | None = None
    """Text for each point, shown on hover."""
    colour: str | None = None
    """From `figure`: `state_colour(...)`, `series_colour(...)`, `MUTED` and so on."""


def lines(title: str, series: Sequence[Series], **options: Unpack[Options]) -> Figure:
    """Series over a shared x, usually time, with one hover box for all of them."""
    traces = [trace for index, one in enumerate(series) for trace in _traces(one, series_colour(index))]
    layout = {"hovermode": "x unified", "showlegend": len(series) > 1, "xaxis": {"showgrid": False}}
    return assemble(title, traces, layout, options, size="wide")


def scatter(title: str, series: Sequence[Series], **options: Unpack[Options]) -> Figure:
    """Clouds of points. A series in the "reference" style stays a line: a diagonal, or a fit."""
    clouds = [replace(one, style="points") if one.style == "line" else one for one in series]
    traces = [trace for index, one in enumerate(clouds) for trace in _traces(one, series_colour(index))]
    return assemble(title, traces, {"showlegend": len(series) > 1}, options, size="half", height=340)


def scatter_3d(
    title: str,
    axes: Mapping[str, Values],
    *,
    states: Values | None = None,
    notes: Values | None = None,
    **options: Unpack[Options],
) -> Figure:
    """A cloud that can be turned. `axes` holds three named columns; `states` (1..k) colours the points."""
    columns = dict(zip("xyz", map(np.asarray, axes.values()), strict=True))
    labels = np.ones(len(columns["x"]), int) if states is None else np.asarray(states, int)
    traces = [
        {
            "type": "scatter3d",
            "mode": "markers",
            "name": "" if states is None else f"state {state}",
            "marker": {"size": 2.5, "color": state_colour(state, labels.max())},
            **{axis: plottable(column[labels == state]) for axis, column in columns.items()},
            **({} if notes is None else {"hovertext": plottable(np.asarray(notes)[labels == state])}),
        }
        for state in np.unique(labels).tolist()
    ]
    scene = {
        f"{axis}axis": {"title": {"text": literal(name)}} for axis, name in zip("xyz", axes, strict=True)
    }
    return assemble(
        title,
        traces,
        {"scene": scene, "legend": {"itemsizing": "constant"}},
        options,
        size="half",
        height=440,
    )


def histogram(
    title: str,
    samples: Mapping[str, Values],
    *,
    curves: Sequence[Series] = (),
    bins: int | Values = 40,
    **options: Unpack[Options],
) -> Figure:
    """The density of each named sample on shared bins, under theoretical `curves`.

    Only the bins' heights reach the browser, so a sample may be of any size.
    """
    arrays = {name: np.asarray(sample, float).ravel() for name, sample in samples.items()}
    finite = {name: array[np.isfinite(array)] for name, array in arrays.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(finite.values())), bins)
    traces: list[Spec] = [
        {
            "type": "bar",
            "name": literal(name),
            "x": plottable((edges[:-1] + edges[1:]) / 2),
            "y": plottable(np.histogram(sample, edges)[0] / max(sample.size, 1) / np.diff(edges)),
            "width": plottable(np.diff(edges)),
            "marker": {"color": series_colour(index), "opacity": 0.8 if len(samples) == 1 else 0.55},
        }
        for index, (name, sample) in enumerate(finite.items())
    ]
    for index, curve in enumerate(curves):
        traces += _traces(curve, series_colour(len(samples) + index) if index else INK)
    layout = {"barmode": "overlay", "showlegend": len(traces) > 1, "xaxis": {"showgrid": False}}
    return assemble(title, traces, layout, options, size="half")


def bars(
    title: str,
    categories: Values,
    values: Mapping[str, Values],
    *,
    errors: Mapping[str, Values] | None = None,
    horizontal: bool = False,
    stacked: bool = False,
    **options: Unpack[Options],
) -> Figure:
    """A bar for each category and named column of `values`. Long names read best `horizontal`."""
    names = [literal(category) for category in np.asarray(categories)]
    along, across = ("y", "x") if horizontal else ("x", "y")
    traces = [
        {
            "type": "bar",
            "name": literal(name),
            "orientation": "h" if horizontal else "v",
            along: names,
            across: plottable(column),
            "marker": {"color": series_colour(index)},
            **({f"error_{across}": _error_bars(errors[name], INK)} if errors and name in errors else {}),
        }
        for index, (name, column) in enumerate(values.items())
    ]
    layout = {
        "barmode": "relative" if stacked else "group",
        "showlegend": len(values) > 1,
        f"{along}axis": {
            "type": "category",
            "showgrid": False,
            "autorange": "reversed" if horizontal else True,
        },
    }
    height = max(300, 80 + 20 * len(names)) if horizontal else 300
    return assemble(title, traces, layout, options, size="half", height=height)


def timeline(
    title: str,
    days: Values,
    states: Values,
    *,
    count: int | None = None,
    over: Sequence[Series] = (),
    **options: Unpack[Options],
) -> Figure:
    """Which of the states 1..count held on each day: a lane for each state, and a bar for each stay in it.

    The series in `over` are drawn on top, with states as their y.
    """
    dates, labels = np.asarray(days, "datetime64[D]"), np.asarray(states, int)
    count = count or int(labels.max(initial=1))
    first = np.flatnonzero(np.diff(labels, prepend=0))
    begins = dates[first]
    ends = np.append(begins[1:], dates[-1:] + 1)
    lengths = np.diff(first, append=len(labels))
    traces = []
    for state in range(1, count + 1):
        stays, colour = labels[first] == state, state_colour(state, count)
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "y": [state] * int(stays.sum()),
                "base": plottable(begins[stays]),
                "x": (ends - begins)[stays].astype("timedelta64[ms]").astype(int).tolist(),
                "customdata": lengths[stays].tolist(),
                "width": 0.7,
                "showlegend": False,
                "meta": "stays",
                # The outline keeps a stay of one day visible among twelve years.
                "marker": {"color": colour, "line": {"color": colour, "width": 0.6}},
                "hovertemplate": "%{y} from %{base|%Y-%m-%d}<br>days: %{customdata}<extra></extra>",
            }
        )
    traces += [trace for one in over for trace in _traces(one, INK)]
    layout = {
        "barmode": "overlay",
        "showlegend": bool(over),
        "xaxis": {"type": "date", "showgrid": False},
        "yaxis": {"dtick": 1, "range": [0.4, count + 0.6], "fixedrange": True, "tickprefix": "state "},
    }
    return assemble(title, traces, layout, options, size="wide", height=90 + 26 * count + 20 * bool(over))


def small_multiples(
    title: str, panels: Sequence[Figure], *, caption: str = "", height: int = 190, hindsight: bool = False
) -> Figure:
    """Figures from any builder, drawn small in a grid under their own titles and without legends."""
    small = [replace(one, height=height, layout=one.layout | {"showlegend": False}) for one in panels]
    return Figure(title, caption=caption, hindsight=hindsight, panels=small)


def _traces(series: Series, default_colour: str) -> list[Spec]:
    style = _STYLES[series.style]
    line, marker = style.get("line", {}), style.get("marker", {})
    colour = series.colour or line.get("color") or marker.get("color") or default_colour
    x = plottable(series.x)
    trace = style | {
        "type": "scatter",
        "name": literal(series.name),
        "x": x,
        "y": plottable(series.y),
        "line": line | {"color": colour},
        "marker": marker | {"color": colour},
    }
    if len(x) == 1:  # A line through one point would be invisible.
        trace["mode"] = "markers"
    if series.error is not None:
        trace["error_y"] = _error_bars(series.error, colour)
    if series.notes is not None:
        trace["hovertext"] = plottable(series.notes)
    if series.band is None:
        return [trace]
    lower, upper = map(plottable, series.band)
    edge: Spec = {"type": "scatter", "x": x, "mode": "lines", "line": {"width": 0}}
    edge |= {"showlegend": False, "hoverinfo": "skip"}
    shade = {"fill": "tonexty", "fillcolor": colour, "meta": "band"}
    return [edge | {"y": lower}, edge | {"y": upper} | shade, trace]


def _error_bars(half_lengths: Values, colour: str) -> Spec:
    return {"array": plottable(half_lengths), "color": colour, "thickness": 1, "width": 2}
