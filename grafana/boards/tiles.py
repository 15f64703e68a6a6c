"""Tiles that the overview shares with the other dashboards."""

from grafana.catalogue import CATALOGUE
from grafana.panels import WARMING_UP, Line, Panel, bars, number
from grafana.queries import SCOPE, now

OF_MARKETS = 'alert=~"{}"'.format("|".join(entry.name for entry in CATALOGUE.values() if entry.kind))
OF_OPERATIONS = OF_MARKETS.replace("=~", "!~")
UNKNOWN = "Unknown"


def service(width: int) -> Panel:
    return number(
        "Service",
        "Whether Prometheus reaches corrwatch. While it does not, nothing is being watched.",
        Line(f"max(up{{{SCOPE}}})", "Service"),
        words={0: ("Down", "red"), 1: ("Running", "green")},
        width=width,
        empty=UNKNOWN,
    )


def verdict(market: str, title: str, width: int) -> Panel:
    ours = f'market="{market}"'
    levels = [
        f"{level} * " + now("alert_active", f'{ours}, {OF_MARKETS}, severity="{severity}"') + " > 0"
        for level, severity in ((4, "critical"), (3, "warning"), (2, "info"))
    ]
    armed = f"{now('warmup_ratio', ours, by='goal')} >= bool 1"
    return number(
        title,
        "The most severe of this market's alerts that is up. It says Normal only once all of them are armed.",
        Line(" or ".join([*levels, f"min({armed})"]), title),
        words={
            0: (WARMING_UP, "blue"),
            1: ("Normal", "green"),
            2: ("Changed", "yellow"),
            3: ("Unusual", "orange"),
            4: ("Critical", "red"),
        },
        width=width,
        empty=UNKNOWN,
    )


def data_health(market: str) -> Panel:
    ours = f'market="{market}"'
    troubles = now("alert_active", f"{ours}, {OF_OPERATIONS}")
    faults = [f"2 + {now('broker_up', ours)} == 2", f"3 * {now('measure_failing', ours)} > 0"]
    return number(
        "Its data",
        "In doubt when rows are missing, behind or rejected, or a reading is overdue: see Operations.",
        Line(" or ".join([*faults, troubles]), "Data"),
        words={0: ("Sound", "green"), 1: ("In doubt", "orange"), 2: ("No Kafka", "red"), 3: ("Fault", "red")},
        empty=UNKNOWN,
    )


def reading_date(market: str) -> Panel:
    end = now("reading_timestamp_seconds", f'market="{market}"')
    return number(
        "Latest reading",
        "The day that the daily numbers describe. On charts, a reading stands from the end of its day.",
        Line(f"1000 * ({end} - 1)", "Date"),
        unit="time:YYYY-MM-DD",
    )


def market_header(market: str) -> list[Panel]:
    """Half a row."""
    return [verdict(market, "Now", 4), reading_date(market), data_health(market)]


def drivers(title: str, description: str, alert: str, width: int = 12) -> Panel:
    values = now("score_driver", f'alert="{alert}"', by="driver")
    return bars(title, description, Line(f"sort_desc(abs({values}))", "{{driver}}"), width=width)
