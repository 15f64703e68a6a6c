"""A report that uses every builder, with a hostile name wherever a name can go."""

import datetime as dt

import numpy as np

from corrwatch.visual.matrices import heatmap
from corrwatch.visual.plots import (
    Series,
    bars,
    histogram,
    lines,
    scatter,
    scatter_3d,
    small_multiples,
    timeline,
)
from corrwatch.visual.report import Report, Section
from corrwatch.visual.tables import Stat, Table, multigraph

HOSTILE = "</script><script>document.title='owned'</script><a href='//x.invalid'>%{x}</a>"


def figures(name):
    random = np.random.default_rng(1)
    days = np.arange("2020-01-01", "2020-12-31", dtype="datetime64[D]")
    walk = 10 + np.cumsum(random.normal(size=len(days))) / 3
    states = 1 + np.digitize(walk, np.quantile(walk, [0.3, 0.5, 0.7, 0.9]))
    x = np.linspace(-4, 4, 80)
    bell = Series(name, x, np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi))
    small = np.corrcoef(random.normal(size=(7, 30)) + random.normal(size=30))
    large = np.corrcoef(random.normal(size=(446, 20)) + np.repeat(random.normal(size=(2, 20)), 223, axis=0))
    history = [
        Series(name, days, walk, band=(walk - 1, walk + 1), notes=[name] * len(days)),
        Series("threshold", days, np.full(len(days), 12.0), "threshold"),
        Series("alerts", days[::90], walk[::90], "alerts"),
    ]
    return [
        lines(
            name, history, y_title=name, caption=name, marks={name: days[40]}, levels={"one": 3}, log_y=True
        ),
        timeline("States", days, states),
        lines(
            "Errors",
            [Series("ρ", [1, 2, 3], [3, 2, np.nan], "line+points", error=[0.3, 0.2, 0])],
            size="half",
        ),
        scatter("Cloud", [Series(name, walk, walk[::-1]), Series("equal", [5, 12], [5, 12], "reference")]),
        scatter_3d("Space", {name: walk, "b": walk[::-1], "c": walk**2}, states=states, notes=days),
        histogram("Density", {"sample": random.normal(size=5000)}, curves=[bell]),
        bars(
            "Bars",
            [name, "b"],
            {name: [1, 2], "other": [2, 1]},
            errors={"other": [0.1, 0.2]},
            horizontal=True,
        ),
        heatmap("Small", small, [name, *"BCDEFG"]),
        heatmap("Large", large, ["Energy"] * 223 + ["Utilities"] * 223, hindsight=True),
        small_multiples("Many", [histogram(name, {"sample": random.normal(size=500)}) for _ in range(4)]),
    ]


def report(name=HOSTILE):
    rows = [
        [multigraph(graph.split(",")), name, dt.date(2020, 1, 2), 0.5] for graph in ("ij,ij,ij", "ij,ik,lm")
    ]
    table = Table(name, ["graph", name, "date", "share"], rows, formats={"share": ".0%"})
    sections = [
        Section("Plots", f"{name}\n\nSecond paragraph.", figures=figures(name)),
        Section(name, hindsight=True, tables=[table]),
    ]
    return Report("Gallery", name, {}, lambda: sections, [Stat(name, 0.123456, name), Stat("Days", 1200)])
