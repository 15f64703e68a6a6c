"""XRP's export columns, gauges and charts."""

from corrwatch.markets.presentation import Chart, Gauge, Presentation
from corrwatch.markets.xrp.catalogue import RHO_DROP

THRESHOLD = "rho_ratio_threshold"
"""The key of a reading's values that holds the alert's threshold, for the ratio's chart."""

GAUGES = (
    Gauge("nodes", "Wallets that paid or were paid in the last week."),
    Gauge("links", "Directed links between wallets in the last week."),
    Gauge("regular_nodes", "Wallets in the panel: the busiest of those active in each of its weeks."),
    Gauge("rho_1_1", "The correlation tensor's largest singular value, as a mean over the members."),
    Gauge("rho_2_1", "The correlation tensor's second singular value, as a mean over the members."),
    Gauge("rho_1_1_null", "The largest singular value after reshuffling each component in time."),
    Gauge("rho_1_1_sd", "The standard deviation of the largest singular value over the members."),
    Gauge("rho_ratio", "The largest singular value over its null; 1 means no structure."),
    Gauge("spectral_gap", "The largest singular value less the second."),
    Gauge("communities", "Communities of the last week's network that hold a regular node."),
    Gauge("largest_community", "The most regular nodes in one of the last week's communities."),
    Gauge("volume", "XRP paid in the last week."),
    Gauge("missing_ledgers", "Ledgers missing from the panel's weeks; with any, there is no alert."),
)

CHARTS = (
    Chart(
        "Largest singular value",
        {"rho_1_1": "ρ₁¹", "rho_1_1_null": "reshuffled null", "rho_2_1": "ρ₂¹"},
        "How much the busiest wallets move as one from week to week. It grows with their number.",
    ),
    Chart(
        "ρ₁¹ over its null",
        {"rho_ratio": "ρ₁¹ / null", THRESHOLD: "threshold"},
        "Lower is worse: the alert opens under the threshold, and 1 means no structure.",
        alert=RHO_DROP,
        lower_is_worse=True,
    ),
    Chart(
        "Regular nodes and their communities",
        {
            "regular_nodes": "regular nodes",
            "communities": "communities",
            "largest_community": "in the largest",
        },
    ),
    Chart("The week's network", {"nodes": "wallets", "links": "links"}),
)

PRESENTATION = Presentation(
    tuple(gauge.key for gauge in GAUGES),
    GAUGES,
    CHARTS,
    headlines={"rho_ratio": "ρ₁¹ / null", "rho_1_1": "ρ₁¹"},
)
