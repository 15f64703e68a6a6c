"""A dashboard as it is declared, and the frame around its panels: variables, links and marks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.models import dashboard

from grafana import variables
from grafana.panels import DATASOURCE, Line, Panel
from grafana.site import Site


class ChartMark(NamedTuple):
    """Vertical lines on every chart of a dashboard."""

    name: str
    colour: str
    expression: str
    title: str
    dated: bool = False
    """A mark stands at the time that its value names, in milliseconds."""


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    description: str
    since: str
    variables: Sequence[build.QueryVariable]
    panels: Sequence[Panel]
    other_alerts: Panel
    """The panel to which a notification links if its alert is not in `alerts`."""
    alerts: Mapping[str, Panel] = field(default_factory=dict)
    marks: Sequence[ChartMark] = ()
    for_each_watch: Sequence[Panel] = ()
    """A row under the panels that Grafana repeats for each chosen watch."""
    page: str = ""
    """The path of its counterpart on the service's page."""

    def panel_id(self, panel: Panel) -> int:
        return [*self.panels, *self.for_each_watch].index(panel) + 1


class Headline(NamedTuple):
    """A kind's part in one chart of the overview."""

    description: str
    lines: Sequence[Line]


class OverviewRow(NamedTuple):
    """What the overview draws for each watch of a kind."""

    indicator: Headline
    alert: Headline
    """The score of its most urgent alert, against the threshold."""


def render(board: Board, site: Site, boards: Iterable[Board]) -> dashboard.Dashboard:
    """`boards` are those that it links to."""
    frame = (
        build.Dashboard(f"{board.title} (SIMULATED)" if site.simulated else board.title)
        .uid(site.uid(board.name))
        .description(board.description)
        .tags([site.tag])
        .timezone("utc")
        .time("now-10m" if site.simulated else f"now-{board.since}", "now")
        .refresh("10s" if site.simulated else "1m")
        .tooltip(dashboard.DashboardCursorSync.CROSSHAIR)
        .variables([*variables.of_every_board(site), *board.variables])
        .links(list(_links(board, site, boards)))
        .annotations([_annotation(mark) for mark in board.marks])
    )
    for panel in board.panels:
        frame.with_panel(_unplaced(panel).id(board.panel_id(panel)))
    if board.for_each_watch:
        frame.with_row(build.Row("$watch").repeat("watch").id(board.panel_id(board.for_each_watch[-1]) + 1))
        # A series' label `kind` is the name of its dashboard.
        url = f"/d/{site.uid('${__field.labels.kind}')}?{variables.KEPT}&var-watch=$watch"
        board.for_each_watch[0].data_links([build.DashboardLink("Its dashboard").url(url)])
    for panel in board.for_each_watch:
        frame.with_panel(_unplaced(panel).id(board.panel_id(panel)))
    built = frame.build()
    for link in built.links or ():
        # The SDK's default hides a link in a menu, and its type allows no other.
        link.placement = None  # type: ignore[assignment]
    return built


def _unplaced(panel: Panel) -> Panel:
    """The frame places a panel only if it has no place yet, and a board is rendered more than once."""
    size = panel.build().grid_pos
    assert size
    return panel.grid_pos(dashboard.GridPos(h=size.h, w=size.w))


def _links(board: Board, site: Site, boards: Iterable[Board]) -> Iterator[build.DashboardLink]:
    kind = dashboard.DashboardLinkType
    for other in boards:
        if other is not board:
            url = f"d/{site.uid(other.name)}?{variables.KEPT}"
            yield build.DashboardLink(other.title).type(kind.LINK).icon("dashboard").url(url)
    page = build.DashboardLink("The service's page").type(kind.LINK).url(site.page_url + board.page)
    yield page.target_blank(True)
    if site.simulated:
        yield build.DashboardLink("Real data").type(kind.DASHBOARDS).tags([Site().tag]).as_dropdown(True)


def _annotation(mark: ChartMark) -> build.AnnotationQuery:
    query = (
        build.AnnotationQuery().name(mark.name).datasource(DATASOURCE).enable(True).icon_color(mark.colour)
    )
    return (
        query.expr(mark.expression).title_format(mark.title).tag_keys("watch").use_value_for_time(mark.dated)
    )
