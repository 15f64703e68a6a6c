"""The XRP alerts: what each means, and what to do."""

from corrwatch.alerts.catalogue import Entry

RHO_DROP = "xrp_rho_drop"

ALERTS = (
    Entry(
        RHO_DROP,
        "XRP network structure weakened",
        "warning",
        kind="xrp",
        rule="ρ₁¹ over its null is under the 5% quantile of the previous 26 Sundays by more than its "
        "standard error; lower is worse. It escalates at 0.04 under the last notice, and clears after 14 "
        "days without a low reading.",
        meaning="The regular wallets have stopped moving together, as when their communities break up.",
        action="Look up the named wallets and the community counts. Treat it as a prompt for research: on "
        "the ledger's payments of 2013 to 2016 the ratio fell with or after the price, not before it.",
    ),
)
