"""The XRP alerts: what each means, and what to do."""

from corrwatch.alerts.catalogue import Entry

RHO_DROP = "xrp_rho_drop"

ALERTS = (
    Entry(
        RHO_DROP,
        "XRP network structure weakened",
        "warning",
        kind="xrp",
        rule="ρ₁¹ over its null is under the 5% quantile of the previous 26 weeks by more than its standard "
        "error, after 28 days without that.",
        meaning="The regular wallets have stopped moving together, as when their communities break up.",
        action="Look up the named wallets and the community counts. Treat it as a prompt for research: its "
        "worth as a warning of price moves has not been measured.",
    ),
)
