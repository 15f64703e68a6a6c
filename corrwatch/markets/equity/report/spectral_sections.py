"""The report's sections on eigenvalues and eigenvectors."""

from collections.abc import Sequence

import numpy as np

from analytics.arrays import Array
from analytics.equity.noise import Bulk, Horizon
from analytics.equity.structure import power_map
from analytics.equity.study import MODES
from corrwatch.markets.equity.report.analysis import EquityAnalysis
from corrwatch.markets.equity.report.figures import by_sector
from corrwatch.visual.figure import Figure
from corrwatch.visual.matrices import heatmap
from corrwatch.visual.plots import Series, histogram, lines, scatter_3d
from corrwatch.visual.report import Section
from corrwatch.visual.tables import Stat, Table, display

_NAMES = ("λ₁", "λ₂", "λ₃")


def eigenvalues(analyses: Sequence[EquityAnalysis]) -> Section:
    in_time = [
        lines(
            f"The three leading eigenvalues, q = {one.q}",
            [Series(name, one.dates, one.study.spectra.eigenvalues[:, i]) for i, name in enumerate(_NAMES)],
            size="half",
        )
        for one in analyses
    ]
    means = [Series(f"q = {one.q}", one.dates, one.study.spectra.mean_correlation) for one in analyses]
    clouds = [
        scatter_3d(
            f"The eigenvalues in space, q = {one.q}",
            dict(zip(_NAMES, one.study.spectra.eigenvalues.T, strict=False)),
            states=one.study.states.labels,
            notes=one.dates,
            caption="The colours are the states of the fit over the whole range. On a screen it can be "
            "turned, and on paper it is seen from two sides.",
            hindsight=True,
        )
        for one in analyses
    ]
    return Section(
        "The state of the market",
        "The largest eigenvalue, λ₁, is the strength of the mode in which all stocks move together. Each "
        "value uses only its own epoch, though the stocks were chosen over the whole range.",
        figures=[*in_time, lines("Mean correlation", means), *clouds],
        stats=[
            Stat(
                f"λ₁ and mean correlation, q = {one.q}", one.eigenvalue_and_mean, "their correlation in time"
            )
            for one in analyses
        ],
    )


def noise(analyses: Sequence[EquityAnalysis], horizon: Horizon) -> Section:
    return Section(
        "Signal and noise",
        "The eigenvalues under the market mode, scaled by the variance that it leaves, against the "
        "Marčenko–Pastur law for independent returns. What lies beyond its edge is structure, or fat tails.",
        figures=[
            *(_against_noise(f"Epochs of {one.q} returns", one.bulk) for one in analyses),
            _against_noise("The whole range as one epoch", horizon.bulk, hindsight=True),
        ],
    )


def market_mode(analyses: Sequence[EquityAnalysis], horizon: Horizon, epsilon: float) -> Section:
    main = analyses[0]
    stocks, peak = (main.symbols, main.sectors), main.dates[main.peak]
    mean, market = main.study.spectra.mean_correlation, main.market_correlation
    return Section(
        "The market mode and the rest",
        "A correlation matrix is the market mode, λ₁ v vᵀ, plus a residual in which the sectors stand out. "
        f"The power map raises each correlation to the power {1 + epsilon:g}, to suppress the small ones.",
        hindsight=True,
        figures=[
            by_sector("The whole range", horizon.matrix, *stocks),
            by_sector("Its market mode", horizon.market, *stocks),
            by_sector("Its residual, with a unit diagonal", horizon.residual, *stocks, limit=0.5),
            by_sector("Its power map", power_map(horizon.matrix, epsilon), *stocks),
            by_sector(f"The epoch to {peak}, when λ₁ peaked", main.peak_matrix, *stocks),
            by_sector("That epoch's power map", power_map(main.peak_matrix, epsilon), *stocks),
            lines(
                f"The two parts of the mean correlation, q = {main.q}",
                [Series("market mode", main.dates, market), Series("residual", main.dates, mean - market)],
            ),
        ],
        stats=[
            Stat(
                "Market mode", display(horizon.market_share, ".0%"), "of the whole range's correlation matrix"
            ),
            Stat("Market mode", display(horizon.covariance_market_share, ".0%"), "of its covariance matrix"),
        ],
    )


def eigenvectors(analyses: Sequence[EquityAnalysis]) -> Section:
    main = analyses[0]
    spectra, sectors = main.study.spectra, main.sectors
    ratios = [Series(f"q = {one.q}", one.dates, one.study.spectra.participation_ratio) for one in analyses]
    inverse = [Series(one.name, one.x, 1 / np.asarray(one.y)) for one in ratios]
    equal = sectors.sums(np.ones(len(main.symbols))) / len(main.symbols)
    shares = sectors.sums(main.study.states.means(spectra.weights))
    columns = ["Sector", "Share of stocks", *(f"State {state}" for state in main.states)]
    order = np.argsort(sectors.index, kind="stable")
    rows = sectors.names if len(sectors.names) > 1 else main.symbols

    def by_row(values: Array) -> Array:
        return (sectors.means(values) if len(sectors.names) > 1 else values[:, order]).T

    size = len(main.symbols)
    return Section(
        "Who takes part",
        "v² is each stock's share in the leading eigenvector. The participation ratio, 1 / Σ v⁴, counts the "
        "stocks that take part; IPR is its inverse. An eigenvector's sign is arbitrary, so the first has a "
        "positive sum, and the others are signed to agree with the day before; they can still turn over "
        "where two eigenvalues cross. "
        f"The maps are for q = {main.q}, scaled so that an equal share is 1.",
        figures=[
            lines("Participation ratio", ratios, levels={"every stock": size}, size="half"),
            lines("Inverse participation ratio", inverse, size="half"),
            heatmap(
                "v² in time", by_row(spectra.weights * size), rows, main.dates, scale="magnitude", size="wide"
            ),
            *(
                heatmap(
                    f"Eigenvector {mode + 1} in time",
                    by_row(spectra.vectors[:, :, mode] * size**0.5),
                    rows,
                    main.dates,
                    scale="signed",
                    size="wide",
                    height=320,
                )
                for mode in range(MODES)
            ),
        ],
        tables=[
            Table(
                "Each sector's share of v², by state",
                columns,
                list(zip(sectors.names, equal, *shares, strict=True)),
                formats=dict.fromkeys(columns[1:], ".1%"),
                hindsight=True,
            )
        ],
    )


def _against_noise(title: str, bulk: Bulk, hindsight: bool = False) -> Figure:
    reach = 2 * bulk.band[1]
    return histogram(
        title,
        {"measured": bulk.eigenvalues},
        curves=[Series("Marčenko–Pastur", *bulk.curve)],
        bins=np.linspace(0, reach, 61),
        marks={"edge": bulk.band[1]},
        x_title="scaled eigenvalue",
        y_title="density",
        caption=f"Above the edge: {bulk.above:.3g} a matrix. The largest is {bulk.eigenvalues.max():.3g}.",
        size="third",
        hindsight=hindsight,
    )
