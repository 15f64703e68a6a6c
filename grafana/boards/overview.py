"""Is anything unusual now, and can I trust that? One row for each watch."""

from collections.abc import Sequence

from grafana import variables
from grafana.board import Board, Headline, OverviewRow
from grafana.boards import tiles
from grafana.catalogue import MARKET_ALERTS
from grafana.panels import Line, Panel, bars, chart, number
from grafana.queries import now, selector


def board(rows: Sequence[OverviewRow]) -> Board:
    """`rows` has one for each kind."""
    alerts = tiles.alert_timeline("Market alerts", MARKET_ALERTS, "{{watch}}: {{alert}}", width=16)
    row = [
        *tiles.watch_tiles(4, 3),
        _for_any_kind("Indicator", [row.indicator for row in rows]),
        _for_any_kind("Score against its threshold", [row.alert for row in rows]),
    ]
    return Board(
        "overview",
        "Overview",
        "Is anything unusual now, and can that be trusted?",
        since="90d",
        variables=[variables.running_watches()],
        panels=[tiles.service(4), _source(), _alerts_up(), alerts, _drivers()],
        other_alerts=alerts,
        for_each_watch=[panel.height(6) for panel in row],
    )


def _for_any_kind(title: str, headlines: Sequence[Headline]) -> Panel:
    """Only the lines of the watch's own kind have data.

    A row for each kind would stay, empty, where that kind is switched off.
    """
    description = " ".join(headline.description for headline in headlines)
    return chart(title, description, *(line for headline in headlines for line in headline.lines), width=7)


def _source() -> Panel:
    simulated = selector("info", 'simulated="true"')
    return number(
        "Source",
        "Whether this instance reads real rows or the demo's simulated ones.",
        Line(f"max({simulated}) or 0 * {now('info', of='service')}", "Source"),
        words={0: ("Real", "green"), 1: ("Simulated", "purple")},
        empty=tiles.UNKNOWN,
    )


def _alerts_up() -> Panel:
    return number(
        "Alerts that are up",
        "Every alert that is up now for any watch, operational ones included.",
        Line(now("alert_active", by="watch, alert", of="service") + " > 0", "{{watch}}: {{alert}}"),
        words={1: ("Up", "red")},
        width=16,
        empty="None",
    )


def _drivers() -> Panel:
    parts = "abs({})".format(now("alert_driver", 'rank=~"[123]"', by="watch, alert, driver"))
    return bars(
        "What drove them",
        "What lies behind each alert that is up, as a share of its first driver.",
        Line(
            f"{parts} / on (watch, alert) group_left max by (watch, alert) ({parts})",
            "{{watch}}: {{alert}}: {{driver}}",
        ),
        unit="percentunit",
        width=8,
        empty="No alert is up",
    )
