"""The equity alerts: what each means, and what to do."""

from corrwatch.alerts.catalogue import Entry

TURBULENCE = "equity_turbulence"
PROVISIONAL = "equity_turbulence_provisional"
STRESS = "equity_stress"
TRANSITION = "equity_transition"

ALERTS = (
    Entry(
        TURBULENCE,
        "A turbulent close",
        "critical",
        kind="equity",
        rule="The close's turbulence is above the 98% quantile of the previous 750 scores. It escalates at "
        "1.5 times the last notice's score, and clears after 5 sessions under the threshold.",
        meaning="The day's returns lie far from what the past year's correlations allow: everything moved "
        "together by too much, or groups that usually move together went opposite ways.",
        action="Look at your exposure to the named sectors or symbols. If most of it is rotation, check "
        "hedges and long-short books, which can lose while the index stands still. Expect a few a year.",
    ),
    Entry(
        PROVISIONAL,
        "A turbulent session is under way",
        "warning",
        kind="equity",
        intraday=True,
        rule="Turbulence, with the latest prices as closes, is above 1.25 times its threshold twice in a "
        "row. It clears after 30 minutes under that, or at the close.",
        meaning="If the session ended now, it would raise equity_turbulence. Prices can still turn.",
        action="Check the named sectors or symbols while the market is open, and that their prices are real.",
    ),
    Entry(
        STRESS,
        "Correlations entered the stress state",
        "critical",
        added_severity="info",  # A few stocks of one sector are in their top state nearly half of the time.
        kind="equity",
        rule="The close is in the most correlated state and the close before was not, both by today's model. "
        "It clears after 10 sessions outside that state.",
        meaning="Prices are moving as one, as they do in a sell-off, so diversification protects less.",
        action="Rerun risk with stressed correlations, starting with the named sectors. Expect it a "
        "few times a year. It describes the last 20 sessions and forecasts no direction.",
    ),
    Entry(
        TRANSITION,
        "Correlations changed state",
        "info",
        kind="equity",
        rule="A new state other than the top one has held for two closes, all by today's model.",
        meaning="The pattern of correlations has moved to another known state.",
        action="Nothing is urgent. Compare the two states' mean correlations and the named sectors.",
    ),
)
