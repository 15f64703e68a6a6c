"""Tables, headline figures, and the things that their cells can hold."""

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real

import numpy as np

from corrwatch.visual.figure import Size

_PRECISION = re.compile(r"(.*\.)(\d+)([fg%])")
_MOST_EXTRA_DIGITS = 3


@dataclass(frozen=True)
class Link:
    """A cell that leads to another page of ours."""

    text: str
    href: str


@dataclass(frozen=True)
class Multigraph:
    """A cell that draws a small graph, in a box of ±1: its nodes' places, and an SVG path for each edge."""

    nodes: Sequence[tuple[float, float]]
    paths: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Rows of text, numbers, dates, None, `Link` or `Multigraph`. A long table scrolls in its own box."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)
    """Format specifications by column, such as {"share": ".1%"}. The default is four significant digits."""
    size: Size = "wide"
    hindsight: bool = False

    def numeric_columns(self) -> list[bool]:
        """Which columns hold numbers, and so are set flush right."""
        columns = zip(*self.rows, strict=True)
        return [any(isinstance(cell, Real) and not isinstance(cell, bool) for cell in one) for one in columns]


@dataclass(frozen=True)
class Stat:
    """A headline figure, with a few words that put it in proportion."""

    label: str
    value: object
    note: str = ""


def multigraph(edges: Iterable[Iterable[Hashable]]) -> Multigraph:
    """Draw edges, given as pairs of nodes, with the nodes on a circle and parallel edges bowed apart.

    >>> graph = multigraph("ij,ij,ik".split(","))
    >>> len(graph.nodes), len(graph.paths)
    (3, 3)
    """
    pairs = [tuple(edge) for edge in edges]
    nodes = list(dict.fromkeys(node for pair in pairs for node in pair))
    turns = np.exp(1j * np.pi * (1 + 2 * np.arange(len(nodes)) / len(nodes)))
    paths = []
    for (first, second), count in Counter(tuple(sorted(map(nodes.index, pair))) for pair in pairs).items():
        start, end = turns[first], turns[second]
        sideways = 1j * (end - start) / abs(end - start)
        for offset in np.arange(count) - (count - 1) / 2:
            bow = (start + end) / 2 + 0.7 * offset * sideways
            paths.append("M{} Q{} {}".format(*(f"{z.real:.2f},{z.imag:.2f}" for z in (start, bow, end))))
    return Multigraph([(round(z.real, 2), round(z.imag, 2)) for z in turns.tolist()], paths)


def display(value: object, spec: str = "") -> str:
    """A value as a reader wants it; one that does not exist is a dash.

    >>> [display(value) for value in (0.123456, 26228.48, 2.5e-7, 1200, float("nan"), True)]
    ['0.1235', '26,228', '2.5e-07', '1,200', '–', 'yes']

    What is only near 1, 100% or 0% gets the digits that show it.

    >>> display(0.997, ".2f"), display(0.9996, ".0%"), display(0.002, ".0%"), display(float("inf"), ".2f")
    ('0.997', '99.96%', '0.2%', '∞')
    """
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, dt.datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if not isinstance(value, Real):
        return str(value)
    if math.isinf(value):
        return "-∞" if value < 0 else "∞"
    whole = isinstance(value, Integral) or 1e3 <= abs(float(value)) < 1e9
    return format(value, _telling(float(value), spec or (",.0f" if whole else ".4g")))


def _telling(value: float, spec: str) -> str:
    """The format, with a few more digits if it would round the value to all or nothing."""
    if parts := _PRECISION.fullmatch(spec):
        flags, digits, kind = parts.groups()
        bounds = (0, 100) if kind == "%" else (1,)
        for precision in range(int(digits), int(digits) + _MOST_EXTRA_DIGITS + 1):
            if abs(float(format(value, f".{precision}{kind}").removesuffix("%"))) not in bounds:
                return f"{flags}{precision}{kind}"
    return spec
