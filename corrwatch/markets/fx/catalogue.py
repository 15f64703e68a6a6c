"""The FX alerts: what each means, and what to do."""

from corrwatch.alerts.catalogue import Entry

ANOMALY = "fx_anomaly"
SHOCK = "fx_volatility_shock"

ALERTS = (
    Entry(
        ANOMALY,
        "FX correlations are unusual",
        "warning",
        kind="fx",
        rule="A day's Mahalanobis score is above the 98% quantile of the previous 250 scores.",
        meaning="The currency pairs moved together in a pattern unlike that of the past year.",
        action="Open the day. Check its coverage first, then the pairs whose correlations moved most, and "
        "review the hedges that rely on them. About half of these days follow scheduled news.",
    ),
    Entry(
        SHOCK,
        "FX volatility shock",
        "critical",
        kind="fx",
        intraday=True,
        rule="A bar's shock ratio is above the 98% quantile of its daily maxima over the previous 250 "
        "counted days, 12 hours or more after the last such alert.",
        meaning="In the last hour, a pair moved many times as much as it usually does.",
        action="Confirm the move in the named pairs on a second source, look for news, and check your "
        "exposure to the currency that they share.",
    ),
)
