"""The equity alerts: what each means, and what to do."""

from corrwatch.alerts.catalogue import Entry

STRESS = "equity_stress"
TRANSITION = "equity_transition"

ALERTS = (
    Entry(
        STRESS,
        "Equities entered the stress state",
        "critical",
        added_severity="info",  # A few stocks of one sector are in their top state nearly half of the time.
        kind="equity",
        rule="The close is in the most correlated state and the close before was not, both by today's model.",
        meaning="Stocks are moving as one, as they do in a sell-off, so diversification protects less.",
        action="Rerun risk with stressed correlations, starting with the named sectors. Expect it a "
        "few times a year. It describes the last 20 sessions and forecasts no direction.",
    ),
    Entry(
        TRANSITION,
        "Equities changed state",
        "info",
        kind="equity",
        rule="A new state other than the top one has held for two closes, all by today's model.",
        meaning="The pattern of correlations between stocks has moved to another known state.",
        action="Nothing is urgent. Compare the two states' mean correlations and the named sectors.",
    ),
)
