"""The FX report's sections: one question each, in the order of the paper."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from analytics.fx.distance import whitening
from analytics.fx.news import SIZES
from analytics.fx.observables import PREDICTED
from analytics.fx.similarity import Couple, entries
from corrwatch.clock import to_datetime
from corrwatch.markets.fx.report.analysis import SAMPLES_SHOWN, FxAnalysis
from corrwatch.markets.fx.report.trends import trends, turbulence_trend
from corrwatch.visual.figure import Figure
from corrwatch.visual.matrices import heatmap
from corrwatch.visual.plots import Series, bars, histogram, lines, small_multiples
from corrwatch.visual.report import Section
from corrwatch.visual.tables import Stat, Table, display, multigraph

COUPLES_DRAWN = 2


def sections(analysis: FxAnalysis) -> Iterator[Section]:
    for section in (_monitor, _turbulence, _fit, _observables, _news, _similarity, _sampling):
        yield section(analysis)


def _monitor(analysis: FxAnalysis) -> Section:
    rates = Table(
        "Rates and delays",
        ["alert", "armed days", "notices", "per armed day", "after scheduled news", "median delay, minutes"],
        [(alert, *astuple(rate)) for alert, rate in analysis.rates.items()],
        caption="The delay runs from the news to the end of the alert's bar or day. It needs an events file.",
        formats={"per armed day": ".1%"},
    )
    alerts = Table(
        "Notices",
        ["time, UTC", "alert", "value", "threshold", "summary"],
        [(to_datetime(n.time), n.name, n.value, n.threshold, n.summary) for n in analysis.notices],
        caption="Each opening and each escalation.",
    )
    return Section(
        "What would the monitor have said?",
        "Each day is scored against the days before it, under this report's settings. Correlation is blind "
        "to scale, so the size of moves is watched beside it. A line begins once enough days lie before it.",
        figures=trends(analysis.readings, analysis.notices),
        tables=[rates, alerts],
    )


def _turbulence(analysis: FxAnalysis) -> Section:
    title = "When was the market turbulent?"
    if not (peaks := analysis.peaks):
        return Section(title, "No day of this range has enough counted days before it for a baseline.")
    table = Table(
        "The most turbulent days",
        ["peak, UTC", "turbulence", "threshold", "together", "rotation", "drivers"],
        [
            (
                *(peak.time, peak.turbulence, peak.threshold, peak.first_share, 1 - peak.first_share),
                ", ".join(f"{currency} {share:.0%}" for currency, share in peak.drivers.items()),
            )
            for peak in peaks
        ],
        caption="Together is the share of the first component, in which the pairs move as they most often "
        "do, and rotation is the rest. A driver's share is that of all currencies' squared moves.",
        formats={"together": ".0%", "rotation": ".0%"},
    )
    return Section(
        title,
        "Turbulence is how far the returns of the last few hours lie from what the volatilities and "
        "correlations of the months before allow (Kritzman and Li, 2010). It is near 1 on a usual day.",
        figures=[turbulence_trend(analysis.readings, analysis.notices)],
        tables=[table],
    )


def _fit(analysis: FxAnalysis) -> Section:
    study, model = analysis.study, analysis.study.model
    order = np.argsort(-study.errors)
    graphs = np.array([row.graph for row in analysis.agreements])
    return Section(
        "Does a Gaussian with four parameters fit?",
        "The model treats all pairs alike. Its parameters come from the linear and quadratic observables, "
        "and it then predicts the mean of 31 cubic and quartic ones. On its 19 pairs, the paper finds a mean "
        "error of 0.42 sample SDs, and four errors over 1.",
        hindsight=True,
        stats=[
            Stat("μ", model.mu, "mean level"),
            Stat("v0", model.v0, "variance of the overall level"),
            Stat("vH", model.vh, "variance of each pair's level"),
            Stat("v2", model.v2, "variance of the rest"),
        ],
        figures=[
            bars(
                "Normalised error",
                graphs[order],
                {"error": study.errors[order]},
                horizontal=True,
                marks={"1 SD": 1},
                x_title="|model mean − sample mean| / sample SD",
            ),
            heatmap(
                "Mean correlation",
                study.matrices.mean(axis=0) + np.eye(model.n),
                study.panel.pairs,
                height=700,
            ),
        ],
    )


def _observables(analysis: FxAnalysis) -> Section:
    values = analysis.study.values[:, PREDICTED]
    graphs = [row.graph for row in analysis.agreements]
    standardised = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    grid = np.linspace(-4, 4, 81)
    normal = [Series("Gaussian", grid, np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi))]
    columns = [
        "model mean",
        "sample mean",
        "error",
        "model SD",
        "sample SD",
        "day capture",
        "model's capture",
    ]
    columns += ["balanced accuracy", "standard error", "bootstrap low", "bootstrap high"]
    table = Table(
        "The 31 observables",
        ["graph", "indices", *columns, "used"],
        [
            (multigraph(row.graph.split(",")), *astuple(row), row.graph in analysis.features)
            for row in analysis.agreements
        ],
        caption="Day capture is the share of days within two SDs of the mean, by the sample's and by the "
        "model's. Balanced accuracy says how well the second finds the first's days. The bootstrap interval "
        "of the sample mean holds 99.7%. The observables marked as used make a day's vector below.",
        formats={"day capture": ".1%", "model's capture": ".1%", "error": ".2f", "balanced accuracy": ".2f"},
    )
    panels = [
        histogram(graph, {"days": column}, curves=normal, bins=30)
        for graph, column in zip(graphs, standardised.T, strict=True)
    ]
    return Section(
        "Which observables are least Gaussian?",
        "An observable sums, over all its indices, one correlation for each edge of a graph. The model's "
        "means and SDs are exact, by Wick's theorem up to eighth order.",
        hindsight=True,
        stats=[
            Stat("Mean balanced accuracy", analysis.balanced_accuracy, "0.8 in the paper"),
            Stat("Within 3 standard errors", analysis.within_standard_errors(3), "of 31; 13 in the paper"),
        ],
        tables=[table],
        figures=[
            small_multiples("Standardised values", panels, caption="Each against a Gaussian.", height=140),
            heatmap(
                "Correlation between observables",
                np.corrcoef(values.T),
                graphs,
                caption="Many move closely together, which the Mahalanobis distance allows for.",
                size="wide",
                height=560,
            ),
        ],
    )


def _news(analysis: FxAnalysis) -> Section:
    vectors = analysis.study.vectors
    distance = Series("distance", analysis.study.panel.dates, whitening(vectors).distance(vectors))
    figure = lines("Distance from the mean day", [distance], y_title="Mahalanobis distance")
    title = "Do the most distant days follow news?"
    if analysis.news_share is None:
        text = "Give --events FILE, with news on these dates, to test this."
        return Section(title, text, hindsight=True, figures=[figure])
    share = f"{display(analysis.news_share, '.0%')} of the days within the calendar have scheduled news."
    if not analysis.news_tests:
        days = len(vectors) - len(analysis.days_outside_calendar)
        text = f"{share} The smallest test takes {2 * SIZES[0]} such days, and there are {days}."
        return Section(title, text, hindsight=True, figures=[figure])
    tables = [
        Table(
            f"Most against least distant days, {sample}",
            ["metric", "features", "days", "news in top", "news in bottom", "odds ratio", "Fisher p"],
            [(t.metric, t.features, *astuple(t.contrast)) for t in analysis.news_tests if t.sample == sample],
            formats={"news in top": ".0%", "news in bottom": ".0%", "odds ratio": ".2f", "Fisher p": ".2g"},
        )
        for sample in dict.fromkeys(test.sample for test in analysis.news_tests)
    ]
    return Section(
        title,
        f"{share} An odds ratio above 1 means that distant days have more of it than typical ones. It is ∞ "
        "if all the distant days or none of the typical ones have news, so read Fisher's p beside it.\n\n"
        "In sample is the whole range. Out of sample is its last 40%, with the observables and the number of "
        "principal components chosen on the days before. The monitor's two rows use no hindsight. A test is "
        "left out where its two ends would overlap, or the days are fewer than its features.",
        hindsight=True,
        figures=[figure],
        tables=tables,
    )


def _similarity(analysis: FxAnalysis) -> Section:
    found, study, dates = analysis.similarity, analysis.study, analysis.study.panel.dates

    def table(title: str, couples: list[Couple]) -> Table:
        rows = [(dates[first], dates[second], distance) for first, second, distance in couples]
        return Table(title, ["day", "other day", "distance"], rows, size="half")

    def drawing(title: str, couples: list[Couple]) -> Iterator[Figure]:
        for rank, couple in enumerate(couples[:COUPLES_DRAWN], start=1):
            for day in (couple.first, couple.second):
                matrix = study.matrices[day] + np.eye(study.model.n)
                yield heatmap(f"{title}, no. {rank}: {dates[day]}", matrix, study.panel.pairs)

    return Section(
        "Do near days look alike?",
        "Every two days are ranked by the distance between their observables, and by that between their "
        "whole matrices. The p-value takes couples that share a day for independent, so it is too small.",
        hindsight=True,
        stats=[
            Stat("Spearman correlation", found.spearman, "0.7 in the paper"),
            Stat("p-value", found.p_value or "under 1e-300"),
        ],
        tables=[table("Most similar", found.closest), table("Least similar", found.furthest)],
        figures=[*drawing("Most similar", found.closest), *drawing("Least similar", found.furthest)],
    )


def _sampling(analysis: FxAnalysis) -> Section:
    real = analysis.study.matrices + np.eye(analysis.study.model.n)
    sets = {"real days": real, "samples": analysis.samples}
    shown = [
        heatmap(f"Sample {i + 1}", matrix, [""] * len(matrix), numbers=False)
        for i, matrix in enumerate(analysis.samples[:SAMPLES_SHOWN])
    ]
    return Section(
        "What does the model generate?",
        f"{len(analysis.draws)} draws from the fitted model, each moved to the nearest valid correlation "
        "matrix. The model does not know which pair is which, so its samples lack the blocks of a shared "
        "currency; and the repair shrinks their correlations.",
        hindsight=True,
        stats=[Stat("Valid as drawn", display(analysis.valid_draws, ".0%"), "no negative eigenvalue")],
        figures=[
            histogram("Correlations", {name: entries(matrices) for name, matrices in sets.items()}),
            histogram("Largest eigenvalue", {name: np.linalg.eigvalsh(m)[:, -1] for name, m in sets.items()}),
            small_multiples("Valid samples", shown, height=230),
        ],
    )
