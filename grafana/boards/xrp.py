"""The XRP dashboard."""

from grafana.board import Headline, OverviewRow
from grafana.boards import tiles
from grafana.panels import Line, chart, number
from grafana.queries import now, past

_RHO = Line(past("xrp_rho_1_1"), "ρ₁¹"), Line(past("xrp_rho_1_1_null"), "Null", reference=True)
_RATIO = Line(past("xrp_rho_ratio"), "ρ₁¹ / null"), tiles.threshold("xrp_rho_drop")

OVERVIEW_ROW = OverviewRow(
    Headline("XRP: how much the regular wallets move as one, beside what chance gives.", _RHO),
    Headline("XRP: ρ₁¹ over its null, where lower is worse.", _RATIO),
)

_ratio = chart(
    "ρ₁¹ over its null, against the threshold",
    "Unlike ρ₁¹, this does not grow with the panel. A fall under the threshold raises xrp_rho_drop.",
    *_RATIO,
    unit="suffix:×",
    width=16,
)

BOARD = tiles.kind_board(
    "xrp",
    "The correlation tensor of the weekly networks of XRP payments.",
    since="1y",
    alerts={"xrp_rho_drop": _ratio},
    panels=[
        number(
            "ρ₁¹ over its null",
            "1 means that the wallets show no structure.",
            Line(now("xrp_rho_ratio"), "Ratio"),
            unit="suffix:×",
        ),
        number(
            "Regular wallets",
            "Wallets in the panel. With fewer than 12, a reading takes no part in the alert.",
            Line(now("xrp_regular_nodes"), "Wallets"),
        ),
        number(
            "Missing ledgers",
            "Ledgers known to be missing from the panel's five weeks. With any, no alert is raised.",
            Line(now("xrp_missing_ledgers"), "Ledgers"),
            colours={1: "orange"},
        ),
        _ratio,
        tiles.drivers("What drives it", "The wallets whose part in ρ₁¹ fell most.", "xrp_rho_drop", width=8),
        chart(
            "ρ₁¹ against its null",
            "The correlation tensor's largest singular value, beside the same after reshuffling the weeks. "
            "The gap between them is the structure in how the regular wallets move.",
            *_RHO,
        ),
        chart(
            "Spectral gap",
            "The largest singular value less the second.",
            Line(past("xrp_spectral_gap"), "ρ₁¹ − ρ₂¹"),
        ),
        chart(
            "Communities",
            "How many communities hold a regular wallet, and the most regular wallets in one of them.",
            Line(past("xrp_communities"), "Communities"),
            Line(past("xrp_largest_community"), "Wallets in the largest"),
            width=8,
        ),
        chart(
            "Size of the network",
            "Wallets and directed links in the last week.",
            Line(past("xrp_nodes"), "Wallets"),
            Line(past("xrp_links"), "Links"),
            unit="short",
            width=8,
        ),
        chart("Volume", "XRP paid in the last week.", Line(past("xrp_volume"), "XRP"), unit="short", width=8),
    ],
)
