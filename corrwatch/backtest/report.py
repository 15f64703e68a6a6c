"""A backtest as an HTML report."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from corrwatch.backtest.grid import Combination
from corrwatch.backtest.results import VOLATILITY, Results, named_outcomes, shown
from corrwatch.backtest.trials import Trial
from corrwatch.visual.figure import MUTED, Figure, series_colour
from corrwatch.visual.lanes import Lane, Mark, lanes
from corrwatch.visual.plots import Series, scatter
from corrwatch.visual.report import Report, Section

MOST_DETAILED = 40
"""Later combinations have no section of their own, since a browser would take minutes to draw them."""


def report_of(results: Results, caveats: Sequence[str]) -> Report:
    return Report(
        f"{results.watch.title}: backtest of the alerts",
        " ".join(results.remarks()),
        data={},
        sections=lambda: _sections(results),
        caveats=caveats,
    )


def _sections(results: Results) -> Iterator[Section]:
    groups = results.by_combination()
    yield Section(
        "Rates and catches" if results.events else "Rates",
        f"The first {MOST_DETAILED} combinations are shown in detail." if len(groups) > MOST_DETAILED else "",
        figures=list(_trade_offs(results)) if len(groups) > 1 and results.events else (),
        tables=[results.summary()],
    )
    for combination, trials in groups[:MOST_DETAILED]:
        catches = [results.catches(trials)] if results.events else []
        yield Section(
            _title(combination), figures=[_timeline(trials)], tables=[*catches, results.notices(trials)]
        )


def _title(combination: Combination) -> str:
    given = ", ".join(f"{key} = {shown(value)}" for key, value in combination.values.items())
    return given or "The present settings"


def _trade_offs(results: Results) -> Iterator[Figure]:
    """For each alert that the grid changes, what more notices buy."""
    for alert in results.watch.kind.backtesting.alerts:
        trials = [trial for trial in results.trials if trial.entry.name == alert and trial.volatility]
        if len({(len(trial.outcome.notices), len(trial.outcome.delays)) for trial in trials}) < 2:
            continue
        notes = [_title(trial.combination) for trial in trials]
        series = [
            Series(
                column[0][0],
                [outcome.notices_per_year for _, outcome in column],
                [len(outcome.delays) for _, outcome in column],
                notes=notes,
                colour=MUTED if column[0][0] == VOLATILITY else None,
            )
            for column in zip(*map(named_outcomes, trials), strict=True)
        ]
        caption = "A point for each combination. Higher and further left is better."
        yield scatter(alert, series[::-1], x_title="notices a year", y_title="events caught", caption=caption)


def _timeline(trials: Sequence[Trial]) -> Figure:
    rows = [
        Lane(
            name,
            MUTED if name == VOLATILITY else series_colour(index),
            np.array(list(outcome.armed), "datetime64[ns]").reshape(-1, 2),
            np.array(list(outcome.up.within(outcome.armed)), "datetime64[ns]").reshape(-1, 2),
            [Mark(np.datetime64(one.time, "ns"), one.summary) for one in outcome.notices],
            [
                Mark(np.datetime64(one.event.time, "ns"), one.event.title)
                for one in outcome.catches
                if one.delay is None
            ],
        )
        for index, trial in enumerate(trials)
        for name, outcome in named_outcomes(trial)
    ]
    events = sorted({catch.event for catch in chain.from_iterable(trial.outcome.catches for trial in trials)})
    caption = "A lane is shaded where its alert was armed, and solid where it was up. A diamond is a notice."
    if events:
        caption += " A dotted line is an event, with a cross in each lane that missed it."
    marks = [Mark(np.datetime64(event.time, "ns"), event.title) for event in events]
    return lanes("Timeline", rows, marks, caption=caption, hindsight=True)
