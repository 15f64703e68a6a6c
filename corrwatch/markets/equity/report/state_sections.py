"""The report's sections on the states. Each takes the analyses by length of epoch, the monitor's first."""

from collections.abc import Iterator, Sequence

import numpy as np

from analytics.equity.noise import BINS
from analytics.equity.transitions import LEAST_CROSSINGS
from corrwatch.markets.equity.report.analysis import EquityAnalysis
from corrwatch.markets.equity.report.figures import by_sector, weights_by_symbol
from corrwatch.visual.figure import Figure, state_colour
from corrwatch.visual.matrices import heatmap
from corrwatch.visual.plots import Series, lines, timeline
from corrwatch.visual.report import Section
from corrwatch.visual.tables import Table, display

FEATURES = {
    "full_matrix": "The full matrix",
    "eigenvalues": "The three leading eigenvalues",
    "squared_eigenvector": "v² of the leading eigenvector",
    "truncated_1": "C¹: the leading mode",
    "truncated_2": "C²: two modes",
    "truncated_3": "C³: three modes",
    "power_map": "The power map",
}
_NO_LONG_RUN = (
    f" There is no long-run share, since a state or a group of them was left under {LEAST_CROSSINGS} times."
)


def states(analyses: Sequence[EquityAnalysis]) -> Section:
    return Section(
        "Market states",
        "Each epoch's correlation matrix is a point, and k-means sorts the points into states, numbered by "
        "rising mean correlation. A state whose days lie close together belongs to one period.",
        hindsight=True,
        figures=[
            timeline(f"States, q = {one.q}", one.dates, one.study.states.labels, count=len(one.states))
            for one in analyses
        ],
        tables=[
            Table(
                f"The states, q = {one.q}",
                [
                    "State",
                    "Days",
                    "Share",
                    "Long-run share",
                    "Mean correlation",
                    "80% of its days from",
                    "to",
                ],
                [
                    [state, days, days / len(one.dates), share, level, *one.middle(state)]
                    for state, days, level, share in zip(
                        one.states, found.days, found.mean_correlations, found.stationary, strict=True
                    )
                ],
                caption=f"The label switches {np.count_nonzero(np.diff(found.labels))} times in "
                f"{len(one.dates):,} sessions." + _NO_LONG_RUN * bool(np.isnan(found.stationary).any()),
                formats={"Mean correlation": ".2f", "Share": ".1%", "Long-run share": ".1%"},
                size="half",
            )
            for one in analyses
            for found in [one.study.states]
        ],
    )


def mean_matrices(analyses: Sequence[EquityAnalysis]) -> Section:
    middles = (BINS[1:] + BINS[:-1]) / 2
    figures = list(_mean_matrices(analyses))
    figures += [
        lines(
            f"Correlations within each state, q = {one.q}",
            [
                Series(f"state {state}", middles, density, colour=state_colour(state, len(one.states)))
                for state, density in zip(one.states, one.densities, strict=True)
            ],
            x_title="correlation",
            y_title="density",
            size="half",
            caption="All pairs in up to 60 epochs of each state.",
        )
        for one in analyses
    ]
    text = "Each state's mean correlation matrix, with the stocks in order of sector."
    return Section("What each state looks like", text, hindsight=True, figures=figures)


def _mean_matrices(analyses: Sequence[EquityAnalysis]) -> Iterator[Figure]:
    """Stock by stock at the monitor's length of epoch, and by sector at both if there are sectors."""
    for one in analyses:
        has_sectors = len(one.sectors.names) > 1
        matrices = {f"State {state}, q = {one.q}": one.study.model.matrix(state) for state in one.states}
        if one is analyses[0] or not has_sectors:
            for title, matrix in matrices.items():
                yield by_sector(title, matrix, one.symbols, one.sectors, size="third", height=300)
        if has_sectors:
            for title, matrix in matrices.items():
                means = one.sectors.matrix(matrix)
                yield heatmap(
                    f"{title}, by sector", means, one.sectors.names, numbers=False, size="third", height=300
                )


def transitions(analyses: Sequence[EquityAnalysis]) -> Section:
    return Section(
        "Transitions",
        "The odds that the row's state is followed by the column's at the next close. Neighbouring epochs "
        "share all but one return, so the diagonal is high by construction. The stationary vector of this "
        "matrix is the long-run share in the tables above, where the states change often enough for one.",
        hindsight=True,
        figures=[
            heatmap(
                f"Transition matrix, q = {one.q}",
                one.study.states.transitions,
                [f"state {state}" for state in one.states],
                scale="magnitude",
                limit=1,
            )
            for one in analyses
        ],
    )


def choice_of_k(analyses: Sequence[EquityAnalysis]) -> Section:
    scores = [
        Series(f"q = {one.q}", [*found], [*found.values()], "line+points")
        for one in analyses
        for found in [one.study.silhouettes]
    ]
    chosen = {"this report": len(analyses[0].states)}
    return Section(
        "How many states?",
        "The silhouette is 1 for clusters that stand well apart, and 0 for a continuum that has been cut "
        "into pieces. Try another number with --set states=6.",
        hindsight=True,
        figures=[lines("Mean silhouette", scores, x_title="states", marks=chosen, size="half")],
    )


def features(analyses: Sequence[EquityAnalysis]) -> Section:
    main = analyses[0]
    partitions, weights = main.study.partitions, main.study.spectra.weights
    by_state = partitions["squared_eigenvector"].means(weights)
    rows = [
        [
            title,
            one.q,
            partition.agreement,
            " · ".join(map(str, partition.days)),
            " · ".join(display(level, ".2f") for level in partition.mean_correlations),
            float(np.mean(np.diff(partition.labels) == 0)),
        ]
        for one in analyses
        for name, title in FEATURES.items()
        for partition in [one.study.partitions[name]]
    ]
    return Section(
        "States by other features",
        "The same clustering, on less than the whole matrix. Cˡ keeps the l leading modes and is scaled back "
        f"to a unit diagonal. The timelines are for q = {main.q}.",
        hindsight=True,
        figures=[
            *(
                timeline(title, main.dates, partitions[name].labels, count=len(main.states), size="half")
                for name, title in FEATURES.items()
                if name != "full_matrix"
            ),
            *(
                weights_by_symbol(
                    f"Mean v² in state {state} of the v² clustering", shares, main.symbols, main.sectors
                )
                for state, shares in zip(main.states, by_state, strict=True)
            ),
        ],
        tables=[
            Table(
                "Agreement with the full matrix",
                [
                    "Feature",
                    "q",
                    "Adjusted Rand index",
                    "Days in each state",
                    "Mean correlations",
                    "Stays put",
                ],
                rows,
                caption="The index is 1 for the same states, and near 0 for unrelated ones.",
                formats={"Adjusted Rand index": ".2f", "Stays put": ".1%"},
            )
        ],
    )
