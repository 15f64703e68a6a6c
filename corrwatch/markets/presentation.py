"""How a kind of market presents itself to the exports, the metrics and the page."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from corrwatch.records import Score


@dataclass(frozen=True)
class Gauge:
    """Serves `key` of a reading's `values`, `live` or (with a `label`) `series`."""

    key: str
    help: str
    label: str | None = None
    suffix: str | None = None
    """The metric is `corrwatch_<kind>_<suffix>`; the suffix is the key unless promtool objects to it."""


@dataclass(frozen=True)
class Chart:
    """A history plot on the page: keys of `values`, with their legends. The first key is the headline."""

    title: str
    lines: dict[str, str]
    caption: str = ""
    states: bool = False
    """Draw the first key as a timeline of numbered states, of which the top one is stress."""
    alert: str = ""
    """The alert whose score the headline is. While that is past its threshold, the watch is not calm."""
    lower_is_worse: bool = False
    format: str = ""
    """How its values are written, such as `.1%`."""

    @property
    def headline(self) -> str:
        return next(iter(self.lines))

    def is_past(self, score: Score) -> bool:
        if score.threshold is None:
            return False
        if self.states:
            return score.value >= score.threshold
        return score.value < score.threshold if self.lower_is_worse else score.value > score.threshold


@dataclass(frozen=True)
class Mover:
    """An instrument that stood out on a day, with its path (prices, or XRP moved) around that day."""

    name: str
    detail: str
    times: NDArray[np.datetime64]
    path: NDArray[np.float64]


@dataclass(frozen=True)
class DayView:
    """One past day, opened on the page. Matrices have at most 60 rows; larger ones are grouped or cut."""

    labels: tuple[str, ...]
    matrix: NDArray[np.float64]
    matrix_title: str
    baseline: NDArray[np.float64] | None
    baseline_title: str
    movers: tuple[Mover, ...]
    mover_unit: str
    coverage: dict[str, float]
    """The share of the expected data that came, by instrument or day; the worst 60 at most."""
    similar: tuple[tuple[int, float], ...]
    """Earlier days and their distances, nearest first."""


@dataclass(frozen=True)
class Presentation:
    columns: tuple[str, ...]
    """Keys of `values` that `export` prints after the date."""
    gauges: tuple[Gauge, ...]
    charts: tuple[Chart, ...]
    headlines: dict[str, str] = field(default_factory=dict)
    """Keys of `values` that get a percentile and a place in the brief, with their names."""
    book_columns: tuple[str, ...] = ()
    """Further columns, for a watch with weights."""

    @property
    def indicators(self) -> dict[str, Chart]:
        """The charts of the alerts' scores, by alert."""
        return {chart.alert: chart for chart in self.charts if chart.alert}

    @property
    def main_chart(self) -> Chart:
        return next(iter(self.indicators.values()), self.charts[0])
