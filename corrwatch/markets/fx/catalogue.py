"""The FX alerts: what each means, and what to do."""

from corrwatch.alerts.catalogue import Entry

ANOMALY = "fx_anomaly"
SHOCK = "fx_volatility_shock"
SUSPECT_PRICES = "suspect_prices"

ALERTS = (
    Entry(
        ANOMALY,
        "FX correlations are unusual",
        "warning",
        kind="fx",
        rule="A day's Mahalanobis score is above the 98% quantile of the previous 250 scores, or the nowcast "
        "is above 1.3 times that. It clears after 24 hours of open market.",
        meaning="The currency pairs moved together in a pattern unlike that of the past year.",
        action="Open the day, look at the pairs whose correlations moved most, and review the hedges that "
        "rely on them. About half of these days follow scheduled news.",
    ),
    Entry(
        SHOCK,
        "FX volatility shock",
        "critical",
        kind="fx",
        intraday=True,
        rule="Turbulence is above the 98% quantile of its daily peaks on the previous 250 counted days. It "
        "escalates at 1.5 times the last notice's score, and once if another currency takes the lead. It "
        "clears after 12 hours.",
        meaning="In the last hours, currencies moved far more than their usual volatilities and correlations "
        "allow.",
        action="Confirm the move in the named currency on a second source, look for news, and check your "
        "exposure to it.",
    ),
    Entry(
        SUSPECT_PRICES,
        "A pair's price jumped on its own",
        "warning",
        kind="fx",
        operational=True,
        intraday=True,
        rule="A lone jump of over 25 usual SDs was held back, and was then taken back, or accepted while "
        "turbulence stayed under its threshold. It escalates at 1.5 times the size, and clears after two "
        "hours.",
        meaning="Either the feed sent a wrong price, or no other pair could confirm a real move.",
        action="Compare the named pair with a second source. If the price was wrong, mend the feed. If it "
        "was right, check your exposure, and add a second pair with that currency to confirm such moves.",
    ),
)
