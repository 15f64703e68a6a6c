"""The equity dashboard."""

from collections.abc import Callable

from grafana.board import ChartMark, Headline, OverviewRow
from grafana.boards import tiles
from grafana.panels import Line, bars, chart, number, timeline
from grafana.queries import now, past, peak

# Watches differ in their number of states, so red is kept for whichever is the highest.
_STRESS = 100
_STATES = {
    state: (f"State {state}", colour)
    for state, colour in enumerate(["blue", "green", "yellow", "orange"], start=1)
} | {_STRESS: ("Stress", "red")}
_STATE = Line(past("equity_state", peaks=True), "State"), tiles.threshold("equity_stress", "Stress state")
_TURBULENCE = (
    Line(past("equity_turbulence", peaks=True), "Turbulence"),
    Line(peak("equity_provisional_turbulence"), "Provisional"),
    tiles.threshold("equity_turbulence"),
)

OVERVIEW_ROW = OverviewRow(
    Headline("Equities: the market state, numbered by rising mean correlation.", _STATE),
    Headline("Equities: the turbulence of each close.", _TURBULENCE),
)


def _state(query: Callable[..., str], metric: str) -> Line:
    """A state's number, or `_STRESS` if it is the highest."""
    state, highest = query(metric), query("alert_threshold", 'alert="equity_stress"')
    return Line(f"{_STRESS} + 0 * (({state}) >= ({highest})) or {state}", "State")


_states = timeline(
    "Market state",
    "The state at each close, numbered by rising mean correlation. Entering the highest, Stress, opens "
    "equity_stress. A quarterly refit can renumber the states.",
    _state(past, "equity_state"),
    words=_STATES,
)
_turbulence = chart(
    "Turbulence against its threshold",
    "How far each close's returns lie from what the past year's correlations allow; a usual day is near 1. "
    "Above the threshold, equity_turbulence opens. The provisional line takes the latest prices as closes.",
    *_TURBULENCE,
    width=16,
)
_refits = f"1000 * ({past('equity_model_timestamp_seconds')})"

BOARD = tiles.kind_board(
    "equity",
    "Market states from the correlations between symbols over the last 20 sessions, and turbulence.",
    since="2y",
    alerts={
        "equity_turbulence": _turbulence,
        "equity_turbulence_provisional": _turbulence,
        "equity_stress": _states,
        "equity_transition": _states,
    },
    marks=[ChartMark("Refits", "blue", _refits, "Refit: states may be renumbered", dated=True)],
    panels=[
        number("State", "The state at the last close.", _state(now, "equity_state"), words=_STATES),
        number(
            "Provisional state",
            "The state if the latest prices were today's closes. It raises no alert.",
            _state(now, "equity_provisional_state"),
            words=_STATES,
            empty="No live prices",
        ),
        number(
            "Closes in this state",
            "Closes in a row in the present state, by today's model.",
            Line(now("equity_closes_in_state"), "Closes"),
        ),
        _states,
        _turbulence,
        tiles.drivers(
            "What drives turbulence",
            "The largest parts of the last close's squared turbulence, by sector where that is known.",
            "equity_turbulence",
            width=8,
        ),
        tiles.first_share("equity_turbulence_first_share", width=12),
        chart(
            "Coverage",
            "The share of the symbols with a close in the session before that have one in this session.",
            Line(past("equity_coverage"), "Coverage"),
            unit="percentunit",
        ),
        chart(
            "State against the stress state",
            "The state at each close, beside the one that opens equity_stress when it is entered.",
            *_STATE,
        ),
        chart(
            "Mean correlation",
            "Between symbols, over 20 sessions. The provisional line takes the latest prices as closes.",
            Line(past("equity_mean_correlation"), "At the close"),
            Line(now("equity_provisional_mean_correlation"), "Provisional"),
        ),
        bars(
            "Sectors that drive the market mode",
            "Each sector's share of the leading eigenvector.",
            Line(f"sort_desc({now('equity_sector_weight', by='sector')})", "{{sector}}"),
            unit="percentunit",
            width=8,
            empty="Warming up, or no sectors file",
        ),
        bars(
            "Odds of the next state",
            "How often each state has followed the present one.",
            Line(now("equity_next_state_probability", by="state"), "State {{state}}"),
            unit="percentunit",
            width=8,
        ),
        bars(
            "What the states mean",
            "Each state's mean correlation in the model in force.",
            Line(now("equity_state_mean_correlation", by="state"), "State {{state}}"),
            width=8,
        ),
        chart(
            "Leading eigenvalues",
            "The first measures how far the symbols move as one; the next two, how far sectors do.",
            *(Line(past(f"equity_eigenvalue_{rank}"), f"Eigenvalue {rank}") for rank in (1, 2, 3)),
            width=8,
        ),
        chart(
            "Participation",
            "How many symbols take part in the leading eigenvector, beside how many there are.",
            Line(past("equity_participation_ratio"), "Participation ratio"),
            Line(past("equity_symbols"), "Symbols", reference=True),
            width=8,
        ),
        chart(
            "Novelty",
            "The distance to the nearest state. Above 1, no known state fits well; that raises no alert.",
            Line(past("equity_novelty", peaks=True), "Novelty"),
            width=8,
        ),
        *tiles.book("equity", Line(past("equity_stressed_volatility"), "In stress", reference=True)),
    ],
)
