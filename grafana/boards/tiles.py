"""The panels and marks that dashboards share, and the frame of every kind's dashboard."""

from collections.abc import Mapping, Sequence

from corrwatch.history import ORIGIN
from flows.markets import KINDS
from grafana import variables
from grafana.board import Board, ChartMark
from grafana.catalogue import MARKET_ALERTS, OPERATIONAL_ALERTS, matcher
from grafana.panels import WARMING_UP, Line, Panel, bars, chart, number, timeline
from grafana.queries import SCOPE, WATCH, now, of_its_market, past, peak, selector

UNKNOWN = "Unknown"


def kind_board(
    kind: str,
    description: str,
    *,
    since: str,
    panels: Sequence[Panel],
    alerts: Mapping[str, Panel],
    marks: Sequence[ChartMark] = (),
) -> Board:
    """The dashboard of one watch of a kind. Its `panels` begin after half a row of tiles."""
    episodes = alert_timeline("Alerts", matcher(lambda entry: entry.kind == kind), "{{alert}}", width=24)
    return Board(
        kind,
        KINDS[kind].title,
        description,
        since,
        [variables.one_watch(kind)],
        [*watch_tiles(4, 4), *panels, episodes],
        other_alerts=episodes,
        alerts=alerts,
        marks=[*alert_marks(MARKET_ALERTS), *marks],
        page="/day/$watch/latest",
    )


def service(width: int) -> Panel:
    return number(
        "Service",
        "Whether Prometheus reaches corrwatch. While it does not, nothing is being watched.",
        Line(f"max(up{{{SCOPE}}})", "Service"),
        words={0: ("Down", "red"), 1: ("Running", "green")},
        width=width,
        empty=UNKNOWN,
    )


def watch_tiles(verdict_width: int, width: int) -> list[Panel]:
    """A watch's verdict, and how far it can be trusted."""
    return [_verdict().span(verdict_width), _reading_date().span(width), _data_health().span(width)]


def alert_timeline(title: str, matchers: str, legend: str, *, width: int) -> Panel:
    return timeline(
        title,
        "When each alert was up.",
        Line(peak("alert_active", matchers, by="watch, alert"), legend),
        words={0: ("Quiet", "green"), 1: ("Up", "red")},
        width=width,
        empty=UNKNOWN,
    )


def alert_marks(matchers: str) -> list[ChartMark]:
    up = peak("alert_active", matchers, by="watch, alert")
    met = peak("alert_event_timestamp_seconds", matchers, by="watch, alert", origin=ORIGIN)
    return [
        ChartMark("Alerts", "red", f"{up} > 0", "{{alert}} was up"),
        ChartMark("Alerts in history", "orange", f"1000 * {met}", "{{alert}}: the rule was met", dated=True),
    ]


def threshold(alert: str, legend: str = "Threshold") -> Line:
    return Line(past("alert_threshold", f'alert="{alert}"'), legend, reference=True)


def drivers(title: str, description: str, alert: str, width: int = 12) -> Panel:
    values = now("score_driver", f'alert="{alert}"', by="driver")
    return bars(title, description, Line(f"sort_desc(abs({values}))", "{{driver}}"), width=width)


def first_share(metric: str, width: int) -> Panel:
    return chart(
        "Together or rotating",
        "The share of each day's turbulence that lies in the first component. Near 100%, the usual pattern "
        "moved, only further; near 0%, some rose against others.",
        Line(past(metric), "First component"),
        unit="percentunit",
        width=width,
    )


def _trouble() -> str:
    """0 while a watch's data is sound, 1 under an operational alert, 2 without Kafka, 3 at a fault."""
    of_market = of_its_market("alert_active", matcher(lambda entry: entry.scope == "market"))
    return " or ".join(
        [
            f"2 + {of_its_market('broker_up')} == 2",
            f"3 * {now('measure_failing')} > 0",
            f"{of_market} > 0",
            now("alert_active", OPERATIONAL_ALERTS),
        ]
    )


def _verdict() -> Panel:
    levels = [
        f"{level} * " + now("alert_active", f'{MARKET_ALERTS}, severity="{severity}"') + " > 0"
        for level, severity in ((5, "critical"), (4, "warning"), (3, "info"))
    ]
    warming_up = f"0 * (min({now('warmup_ratio', by='goal')}) < 1)"
    verdict = " or ".join([*levels, warming_up, f"1 + (({_trouble()}) > bool 0)"])
    return number(
        "Now",
        "The most severe of this watch's market alerts that is up. It says Normal only once all of them are "
        "armed, and its data is sound.",
        Line(f"({verdict}) * on () group_left (kind) {selector('watch_info', WATCH)}", "Now"),
        words={
            0: (WARMING_UP, "blue"),
            1: ("Normal", "green"),
            2: ("In doubt", "purple"),
            3: ("Changed", "yellow"),
            4: ("Unusual", "orange"),
            5: ("Critical", "red"),
        },
        empty=UNKNOWN,
    )


def _data_health() -> Panel:
    return number(
        "Its data",
        "In doubt while an operational alert is up for this watch or its market: see Operations.",
        Line(_trouble(), "Data"),
        words={0: ("Sound", "green"), 1: ("In doubt", "orange"), 2: ("No Kafka", "red"), 3: ("Fault", "red")},
        empty=UNKNOWN,
    )


def _reading_date() -> Panel:
    return number(
        "Latest reading",
        "The day that the daily numbers describe. On charts, a reading stands from the end of its day.",
        Line(f"1000 * ({now('reading_timestamp_seconds')} - 1)", "Date"),
        unit="time:YYYY-MM-DD",
    )


def book(kind: str, *more: Line) -> list[Panel]:
    """A row on the risk of a watch with weights."""
    no_book = "This watch has no weights"
    return [
        chart(
            "The book's volatility",
            "Over a year, as a share of capital. The usual one is that of the 250 days before, and the "
            "correlation effect is the part that those days' correlations would take off.",
            Line(past(f"{kind}_portfolio_volatility"), "Volatility"),
            Line(past(f"{kind}_correlation_effect"), "Correlation effect"),
            Line(past(f"{kind}_usual_portfolio_volatility"), "Usual", reference=True),
            *more,
            unit="percentunit",
            empty=no_book,
        ),
        bars(
            "The book's largest risks",
            "Each position's share of the book's variance.",
            Line(f"sort_desc({now(f'{kind}_risk_contribution', by='position')})", "{{position}}"),
            unit="percentunit",
            width=6,
            empty=no_book,
        ),
        chart(
            "The book's diversification",
            "The sum of the positions' volatilities over the book's. At 1 they move as one.",
            Line(past(f"{kind}_diversification_ratio"), "Diversification ratio"),
            width=6,
            empty=no_book,
        ),
    ]
