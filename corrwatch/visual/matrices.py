"""Heatmaps of correlation and other matrices."""

import html
import math
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from corrwatch.visual.encoding import Values, literal, plottable
from corrwatch.visual.figure import Figure, Options, Size, Spec, assemble
from corrwatch.visual.tables import display

Scale = Literal["correlation", "signed", "magnitude"]

MAX_SIDE = 160
"""More rows than this, or more cells than its square, are averaged in blocks: they could not be seen."""

_MAX_LABELS = 32
_LABEL_LENGTHS: dict[Size, int] = {"wide": 36, "half": 24, "third": 12}
_MAX_SIDE_WITH_NUMBERS = 12
_DIVERGING = [
    [0, "var(--cold-2)"],
    [0.25, "var(--cold-1)"],
    [0.5, "var(--neutral)"],
    [0.75, "var(--hot-1)"],
    [1, "var(--hot-2)"],
]
_SEQUENTIAL = [[0, "var(--neutral)"], [0.5, "var(--cold-1)"], [1, "var(--cold-2)"]]


def heatmap(
    title: str,
    matrix: Values,
    rows: Values | None = None,
    columns: Values | None = None,
    *,
    scale: Scale = "correlation",
    limit: float | None = None,
    numbers: bool | None = None,
    **options: Unpack[Options],
) -> Figure:
    """A matrix with named rows and columns; a square one's columns are named as its rows by default.

    The colours span ±1 for "correlation", ±limit for "signed" and 0..limit for "magnitude", where `limit`
    defaults to the largest entry. Neighbours with one name, such as the stocks of a sector, share one label.
    `numbers` writes the values into the cells, which is the default in a small matrix.

    >>> heatmap("Today", [[1, 0.25], [0.25, 1]], ["EUR/USD", "GBP/USD"]).traces[0]["z"]
    [[1.0, 0.25], [0.25, 1.0]]
    """
    cells = np.asarray(matrix, float)
    if columns is None and cells.shape[0] == cells.shape[1]:
        columns = rows
    row_step = math.ceil(len(cells) / MAX_SIDE)
    column_step = math.ceil(cells.shape[1] * min(len(cells), MAX_SIDE) / MAX_SIDE**2)
    row_names = _names(rows, cells.shape[0], row_step)
    column_names = _names(columns, cells.shape[1], column_step)
    cells = _block_means(cells, row_step, column_step)
    if limit is None:
        largest = float(np.abs(cells[np.isfinite(cells)]).max(initial=0))
        limit = 1.0 if scale == "correlation" else largest or 1.0
    trace: Spec = {
        "type": "heatmap",
        "z": cells.round(3 - math.ceil(math.log10(limit))).tolist(),
        "zmin": 0 if scale == "magnitude" else -limit,
        "zmax": limit,
        "colorscale": _SEQUENTIAL if scale == "magnitude" else _DIVERGING,
        "hoverongaps": False,
        # The browser spreads these two lists over the cells, which spares sending a name for each cell.
        "meta": {"rows": row_names, "columns": column_names},
        "hovertemplate": "%{hovertext}<br><b>%{z}</b><extra></extra>",
    }
    if max(cells.shape) <= _MAX_LABELS:
        trace |= {"xgap": 1, "ygap": 1}
    if max(cells.shape) <= _MAX_SIDE_WITH_NUMBERS if numbers is None else numbers:
        trace["texttemplate"] = "%{text}"
        trace["text"] = [[_number(cell, scale, limit) for cell in row] for row in cells.tolist()]
    length = _LABEL_LENGTHS[options.get("size", "half")]
    layout = {
        "xaxis": _axis(column_names, length),
        "yaxis": _axis(row_names, length) | {"autorange": "reversed"},
    }
    figure = assemble(title, [trace], layout, options, size="half", height=400)
    if row_step == column_step == 1:
        return figure
    note = f"Each cell is the mean of {row_step} × {column_step} entries."
    return replace(figure, caption=f"{figure.caption} {note}".strip())


def _number(cell: float, scale: Scale, limit: float) -> str:
    """A cell's text, in which rare odds are not 0.00, nor high ones 1.00.

    >>> [_number(odds, "magnitude", 1) for odds in (0, 0.003, 0.25, 0.997)]
    ['0.00', '0.003', '0.25', '0.997']
    """
    if limit >= 10:
        return display(cell, ".3g")
    return display(round(cell, 4), ".1g" if scale == "magnitude" and 0 < cell < 0.005 else ".2f")


def _names(names: Values | None, count: int, step: int) -> list[str]:
    """The name of each block's first member."""
    every = np.arange(1, count + 1) if names is None else np.asarray(names)
    return [str(name) for name in plottable(every[::step])]


def _block_means(cells: NDArray[np.float64], row_step: int, column_step: int) -> NDArray[np.float64]:
    def block_sums(array: NDArray[np.float64]) -> NDArray[np.float64]:
        by_row = np.add.reduceat(array, np.arange(0, array.shape[0], row_step), axis=0)
        return np.add.reduceat(by_row, np.arange(0, array.shape[1], column_step), axis=1)

    present = np.isfinite(cells)
    with np.errstate(invalid="ignore"):
        return block_sums(np.where(present, cells, 0)) / block_sums(present.astype(float))


def _axis(names: list[str], label_length: int) -> Spec:
    """One label in the middle of each run of equal names, thinned to as many as can be read."""
    starts = [index for index, name in enumerate(names) if index == 0 or name != names[index - 1]]
    runs = list(zip(starts, [*starts[1:], len(names)], strict=True))
    if len(runs) > _MAX_LABELS:
        runs = runs[:: math.ceil(2 * len(runs) / _MAX_LABELS)]
    return {
        "tickvals": [(start + end - 1) / 2 for start, end in runs],
        "ticktext": [_shortened(names[start], label_length) for start, _ in runs],
        "tickfont": {"size": 9 if len(starts) > 16 else 11},
        "showgrid": False,
        "showline": False,
        "zeroline": False,
    }


def _shortened(label: str, length: int) -> str:
    """A long name, such as a wallet's address, would crowd the matrix out. The hover box has it in full."""
    name = html.unescape(label)
    return label if len(name) <= length else literal(f"{name[: length - 1]}…")
