"""How the service itself is doing, by market and by watch."""

from grafana import variables
from grafana.board import Board
from grafana.boards import tiles
from grafana.catalogue import OPERATIONAL_ALERTS
from grafana.panels import Line, Panel, bars, chart, number
from grafana.queries import SCOPE, now, peak, rate

NOT_SCRAPED = "Not scraped"
MARKET = 'market=~"$market"'
_ALERTS = f"{MARKET}, {OPERATIONAL_ALERTS}"


def _chart(title: str, description: str, *lines: Line, unit: str) -> Panel:
    return chart(title, description, *lines, unit=unit, width=8, empty=NOT_SCRAPED)


def _by_market(metric: str) -> str:
    return now(metric, MARKET, by="market", of="service")


_service = tiles.service(6)
_alerts = tiles.alert_timeline("Operational alerts", _ALERTS, "{{watch}}: {{alert}}", width=12)
_left_out = _chart(
    "Rows left out",
    "Rejected rows are faulty, and the service's page shows samples. Ignored ones are sound but not wanted.",
    Line(
        rate("rows_total", f'{MARKET}, outcome!="used"', by="market, outcome, reason", of="service")
        + f" or on (market) 0 * {rate('rows_total', MARKET, by='market', of='service')}",
        "{{market}} {{outcome}} {{reason}}",
    ),
    unit="rowsps",
)
_lag = _chart(
    "Lag",
    "Messages that wait in Kafka. A gap means that the broker did not answer.",
    Line(peak("lag_messages", MARKET, by="market", of="service"), "{{market}}"),
    unit="short",
)
_silence = chart(
    "Age of the newest row",
    "It grows while a market is closed. The feed_silent alert counts only open hours.",
    Line(f"time() - {_by_market('event_timestamp_seconds')}", "{{market}}"),
    unit="s",
    width=8,
    empty="No row yet",
)
_overdue = chart(
    "Age of the latest reading",
    "It grows over weekends and holidays. The reading_overdue alert knows when one is due.",
    Line(f"time() - {now('reading_timestamp_seconds', MARKET, by='watch')}", "{{watch}}"),
    unit="s",
    width=8,
)
_disk = _chart(
    "Disk",
    "The size of the archive, and the free space beside it.",
    Line(now("archive_bytes", of="service"), "Archive"),
    Line(now("disk_free_bytes", of="service"), "Free"),
    unit="decbytes",
)
_lost = number(
    "Lost messages",
    "Messages that Kafka deleted before they were read, since the archive began.",
    Line(f"sum({_by_market('lost_messages_total')})", "Messages"),
    unit="short",
    colours={1: "orange"},
    width=6,
    empty=tiles.UNKNOWN,
)

BOARD = Board(
    "operations",
    "Operations",
    "Rates, lag, rejected rows, warm-up, compute time and disk.",
    since="24h",
    alerts={
        "service_down": _service,
        "feed_silent": _silence,
        "consumer_lag": _lag,
        "rejected_rows": _left_out,
        "messages_lost": _lost,
        "reading_overdue": _overdue,
        "disk_nearly_full": _disk,
    },
    other_alerts=_alerts,
    variables=variables.markets_and_watches(),
    marks=tiles.alert_marks(_ALERTS),
    panels=[
        _service,
        number(
            "Kafka",
            "Whether the broker answers for every chosen market.",
            Line(f"min({_by_market('broker_up')})", "Kafka"),
            words={0: ("No answer", "red"), 1: ("Answering", "green")},
            width=6,
            empty=tiles.UNKNOWN,
        ),
        _lost,
        number(
            "Periods to measure",
            "Days that are due but not measured yet. It rises while history is loaded or corrected.",
            Line(f"sum({now('waiting_periods', MARKET, by='watch')})", "Periods"),
            width=6,
            empty=tiles.UNKNOWN,
        ),
        _alerts,
        bars(
            "Warm-up",
            "The share of the days that a reading or an alert needs. Loading history speeds it up.",
            Line(now("warmup_ratio", MARKET, by="watch, goal"), "{{watch}}: {{goal}}"),
            unit="percentunit",
            empty=NOT_SCRAPED,
        ),
        _chart(
            "Rows used",
            "Rows that reach the archive.",
            Line(rate("rows_total", f'{MARKET}, outcome="used"', by="market", of="service"), "{{market}}"),
            unit="rowsps",
        ),
        _left_out,
        _lag,
        _silence,
        _overdue,
        _chart(
            "Compute time",
            "The share of the time that each watch spends measuring, embeddings and refits included.",
            Line(rate("measure_seconds_total", MARKET, by="watch"), "{{watch}}"),
            unit="percentunit",
        ),
        _disk,
        _chart(
            "Memory",
            "The resident memory of the service, without its pool.",
            Line(f"max(process_resident_memory_bytes{{{SCOPE}}})", "Resident"),
            unit="decbytes",
        ),
        _chart(
            "CPU",
            "The share of one core that the service uses, without its pool.",
            Line(f"sum(rate(process_cpu_seconds_total{{{SCOPE}}}[$__rate_interval]))", "CPU"),
            unit="percentunit",
        ),
    ],
)
