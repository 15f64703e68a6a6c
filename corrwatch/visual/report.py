"""What a kind's report is asked, and what it answers with."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from corrwatch.markets.stored import Map
from corrwatch.visual.figure import Figure
from corrwatch.visual.tables import Stat, Table


@dataclass(frozen=True)
class ReportRequest:
    """The options of `corrwatch report`. A kind opens the files, and raises InputError on a bad one."""

    start: dt.date | None = None
    end: dt.date | None = None
    """The last day, inclusive."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those of the kind's own that were given."""
    run: Map = map
    """Where heavy mathematics is done."""


@dataclass(frozen=True)
class Section:
    """One question and its answer. `text` is plain; a blank line starts a paragraph."""

    title: str
    text: str = ""
    hindsight: bool = False
    """Whether its figures use data from after the dates that they describe."""
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    stats: Sequence[Stat] = ()


@dataclass(frozen=True)
class Report:
    """An analysis, as data for `--json` and as sections for the HTML file."""

    title: str
    summary: str
    data: Mapping[str, object]
    """May hold NumPy values, dates and dataclasses. NaN is written as null."""
    sections: Callable[[], Iterable[Section]]
    """Called only for HTML, so that `--json` draws nothing."""
    highlights: Sequence[Stat] = ()
    """Three to six headline figures."""
    source: str = ""
    """The paper that the analysis follows."""
    caveats: Sequence[str] = ()
    """Sentences on what the archive or a side file lacks, which the figures alone would not show."""
