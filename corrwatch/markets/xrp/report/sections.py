"""The report's sections, in the order of the paper's figures."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from analytics.xrp.elements import BIN_EDGES, Distribution
from analytics.xrp.panel import WEEK_DAYS
from analytics.xrp.study import TENSORS, Tensor
from corrwatch.clock import to_date, to_day
from corrwatch.markets.xrp.load import PanelHistory
from corrwatch.markets.xrp.report.analysis import Lead, PanelResult, XrpAnalysis
from corrwatch.visual.figure import Figure
from corrwatch.visual.plots import Series, Style, bars, lines, scatter
from corrwatch.visual.report import Section
from corrwatch.visual.tables import Table

# The two nulls all but coincide, so one is dashed.
_STYLES: dict[Tensor, Style] = {"empirical": "line+points", "reshuffled": "line", "randomised": "reference"}
_SIZE = "ρ also follows the number of regular nodes, which the paper's panel holds fixed."


def sections(history: PanelHistory, found: XrpAnalysis, closes: Mapping[int, float]) -> Iterator[Section]:
    yield _networks(history)
    yield _in_time(found.readings, history.hindsight)
    yield _spectrum(found.lowest, history.hindsight)
    yield _prices(found, closes, history.hindsight)
    yield _elements(found, history.hindsight)
    yield _communities(found, history.hindsight)
    yield _law(found)
    yield _wallets(found.readings, history.hindsight)


def _networks(history: PanelHistory) -> Section:
    dates = [to_date(week.day) for week in history.weeks]
    columns = {
        "Nodes": [week.nodes for week in history.weeks],
        "Links per node": [week.links / week.nodes for week in history.weeks],
        "Volume, XRP": [week.volume for week in history.weeks],
    }
    return Section(
        "The weekly networks",
        "A node is a wallet, and a link sums the week's direct payments from one wallet to another.",
        figures=[
            lines(title, [Series(title, dates, values, "line+points")], size="third", log_y="XRP" in title)
            for title, values in columns.items()
        ],
    )


def _in_time(readings: list[PanelResult], hindsight: bool) -> Section:
    dates = [reading.date for reading in readings]

    def series(tensor: Tensor) -> tuple[Series, ...]:
        found = [reading.spectra[tensor] for reading in readings]
        columns = (
            ([one.rho[0, 0] for one in found], [one.rho_sd[0, 0] for one in found]),
            ([one.rho[1, 0] for one in found], [one.rho_sd[1, 0] for one in found]),
            ([one.gap for one in found], [one.gap_sd for one in found]),
        )
        return tuple(Series(tensor, dates, mean, _STYLES[tensor], error=sd) for mean, sd in columns)

    first, second, gap = zip(*map(series, TENSORS), strict=True)
    ratio = Series("ρ₁¹ / null", dates, [reading.ratio for reading in readings], "line+points")
    return Section(
        "Singular values in time",
        "A large ρ₁¹ means that the regular nodes' vectors move together from week to week. One null "
        "reshuffles each component in time, and the other draws random vectors. Error bars are SDs over "
        "the members, and a panel is dated by its last day.",
        hindsight,
        figures=[
            lines("ρ₁¹", first, size="half"),
            lines(
                "ρ₁¹ over its reshuffled null",
                [ratio],
                size="half",
                levels={"no structure": 1},
                caption="Unlike ρ, this can be compared between panels of 12 nodes or more.",
            ),
            lines("ρ₂¹", second, size="half"),
            lines("The gap ρ₁¹ − ρ₂¹", gap, size="half"),
        ],
    )


def _spectrum(reading: PanelResult, hindsight: bool) -> Section:
    means = {str(name): one.rho[:, 0] for name, one in reading.spectra.items()}
    sds = {str(name): one.rho_sd[:, 0] for name, one in reading.spectra.items()}
    ranked = [
        Series(name, 1 + np.arange(one.rho.size), np.sort(one.rho, axis=None)[::-1], _STYLES[name])
        for name, one in reading.spectra.items()
    ]
    names = [f"k = {k + 1}" for k in range(len(means["empirical"]))]
    return Section(
        f"The spectrum on {reading.date}",
        "This is the panel with the lowest ρ₁¹ against its null, among those at least half the size of the "
        "largest. A tensor over T weeks has (T − 1)·D singular values at most; the others are zero.",
        hindsight,
        figures=[
            bars("The largest value for each k", names, means, errors=sds, y_title="ρ"),
            lines("All values, sorted", ranked, size="half", x_title="rank", log_y=True),
        ],
    )


def _prices(found: XrpAnalysis, closes: Mapping[int, float], hindsight: bool) -> Section:
    title = "Does ρ lead the price?"
    if not closes:
        return Section(title, "Give --prices FILE, with the columns date and close, to find out.")
    rho = [reading.spectra["empirical"].rho[0, 0] for reading in found.readings]
    by_last = Series("by the last week", [one.date for one in found.readings], rho, "line+points")
    by_middle = Series(
        "by the middle week (hindsight)", [one.paper_date for one in found.readings], rho, "reference"
    )
    days = range(to_day(found.readings[0].paper_date), to_day(found.readings[-1].date) + 3 * WEEK_DAYS + 1)
    price = Series("close", [to_date(day) for day in days], [closes.get(day) for day in days])
    known = "Only the tables without look-ahead could have been known in time."
    if hindsight:
        known = "The last two tables avoid that, but their wallets too were chosen with hindsight."
    return Section(
        title,
        "The paper dates a panel by its middle week, so at its lead of one week ρ has already seen the "
        f"week whose price it projects, and the next. {known}\n\n"
        "Panels overlap and prices drift, which makes the plain p far too small. The adjusted p allows "
        "for that.",
        hindsight,
        figures=[
            lines("ρ₁¹", [by_last, by_middle], size="half", hindsight=True, caption=_SIZE),
            lines("Daily close", [price], size="half"),
        ],
        tables=[
            *_leads("Weeks after the middle week, as in the paper", found.leads, hindsight=True),
            *_leads("Weeks after the last week, without look-ahead", found.leads, hindsight=False),
        ],
    )


def _leads(title: str, leads: list[Lead], *, hindsight: bool) -> Iterator[Table]:
    correlations: list[list[object]] = []
    regressions: list[list[object]] = []
    for lead in (lead for lead in leads if lead.hindsight == hindsight):
        for name, one in (("ρ₁¹", lead.rho_1_1), ("ρ₂¹", lead.rho_2_1)):
            if one:
                correlations.append([lead.weeks_ahead, name, one.weeks, one.r, one.p, one.p_adjusted])
        if fit := lead.regression:
            (c0, c1, c2), (_, p1, p2) = fit.coefficients, fit.coefficient_p
            regressions.append([lead.weeks_ahead, c0, c1, p1, c2, p2, fit.r_squared, fit.p])
    columns = ["lead", "of", "weeks", "r", "plain p", "adjusted p"]
    caption, formats = "Pearson's r with the week's mean close.", dict.fromkeys(columns[3:], ".2g")
    yield Table(f"{title}: correlation", columns, correlations, caption, formats, "half", hindsight)
    columns = ["lead", "C₀", "C₁", "p of C₁", "C₂", "p of C₂", "R²", "p of the fit"]
    caption, formats = (
        "price ~ C₀ + C₁ ρ₁¹ + C₂ ρ₂¹. No p here is adjusted.",
        dict.fromkeys(columns[1:], ".2g"),
    )
    yield Table(f"{title}: regression", columns, regressions, caption, formats, "half", hindsight)


def _elements(found: XrpAnalysis, hindsight: bool) -> Section:
    date = found.lowest.date
    lowest, signals = found.elements[date], {str(day): one["signal"] for day, one in found.elements.items()}
    return Section(
        "Signal and noise",
        "The signal is the term of ρ₁¹ in the double SVD, and the noise is the rest of the tensor. The "
        "panels are the first, the last and the one with the lowest ρ₁¹ against its null.",
        hindsight,
        figures=[
            _densities(f"Elements on {date}", {name: lowest[name] for name in TENSORS}),
            _densities(
                "Their parts",
                {"all": lowest["empirical"], "signal": lowest["signal"], "noise": lowest["noise"]},
            ),
            _densities("The signal in time", signals),
        ],
        tables=[
            Table(
                "Moments of the elements",
                ["date", "part", "mean", "mean of absolute values", "SD", "kurtosis"],
                [
                    [day, name, one.mean, one.mean_absolute, one.sd, one.kurtosis]
                    for day, parts in found.elements.items()
                    for name, one in parts.items()
                    if name in ("empirical", "signal", "noise")
                ],
                caption="A normal distribution has a kurtosis of 3.",
            )
        ],
    )


def _densities(title: str, distributions: Mapping[str, Distribution]) -> Figure:
    centres = (BIN_EDGES[1:] + BIN_EDGES[:-1]) / 2
    shown = np.abs(centres) < 1.2
    curves = [Series(name, centres[shown], one.density[shown]) for name, one in distributions.items()]
    return lines(title, curves, size="third", x_title="element", y_title="density")


def _communities(found: XrpAnalysis, hindsight: bool) -> Section:
    dates = list(found.communities)
    columns = {
        "Communities with a regular node": [week.communities for week in found.communities.values()],
        "Most regular nodes in one community": [week.largest for week in found.communities.values()],
    }
    return Section(
        "Communities",
        "Infomap divides each week's whole directed, weighted network. The paper explains its lowest ρ₁¹ "
        "by a large community of regular nodes that forms and then falls apart.",
        hindsight,
        figures=[
            lines(name, [Series(name, dates, one, "line+points")], size="half")
            for name, one in columns.items()
        ],
    )


def _law(found: XrpAnalysis) -> Section:
    vectors = [point for point in found.law if point.weeks]
    normal = [point for point in found.law if not point.weeks]
    sds = [point.sd for point in vectors]
    series = [
        Series(
            "random vectors",
            sds,
            [one.rho_1_1 for one in vectors],
            notes=[f"{one.weeks} weeks" for one in vectors],
        ),
        Series("normal elements", sds, [one.rho_1_1 for one in normal]),
        Series("2σ√N·D", sds, [one.law for one in vectors], "reference"),
    ]
    return Section(
        "The law 2σ√N·D",
        f"Random tensors for N = {len(found.lowest.wallets)}. Independent normal elements follow the law "
        "as N grows. Random vectors near it only as their window grows, which is why the nulls are drawn "
        "and not calculated.",
        figures=[scatter("ρ₁¹ of random tensors", series, x_title="SD of the elements, σ", y_title="ρ₁¹")],
        tables=[
            Table(
                "Random vectors",
                ["weeks", "σ", "ρ₁¹", "law", "ρ₁¹ / law"],
                [[one.weeks, one.sd, one.rho_1_1, one.law, one.rho_1_1 / one.law] for one in vectors],
                size="half",
            )
        ],
    )


def _wallets(readings: list[PanelResult], hindsight: bool) -> Section:
    counts = Series(
        "N", [one.date for one in readings], [len(one.wallets) for one in readings], "line+points"
    )
    panels = Counter(wallet for reading in readings for wallet in reading.wallets)
    return Section(
        "The regular nodes",
        hindsight=hindsight,
        figures=[lines("Wallets in each panel", [counts], size="half")],
        tables=[Table("The most constant", ["wallet", "panels"], panels.most_common(100), size="half")],
    )
