"""How the stock market appears in the exports, the metrics and the page."""

from corrwatch.markets import book
from corrwatch.markets.equity.catalogue import STRESS, TURBULENCE
from corrwatch.markets.presentation import Chart, Gauge, Presentation

PRESENTATION = Presentation(
    columns=(
        *("symbols", "mean_correlation", "eigenvalue_1", "eigenvalue_2", "eigenvalue_3"),
        *("participation_ratio", "state", "novelty", "model_date", "days_in_state"),
        *("turbulence", "turbulence_threshold", "coverage"),
    ),
    gauges=(
        Gauge("state", "The market state at the last close, from 1 (least correlated) up."),
        Gauge("novelty", "Distance to that state; above 1 is further than nearly all of the model's epochs."),
        Gauge("days_in_state", "Closes in a row in that state, by today's model.", suffix="closes_in_state"),
        Gauge("next_state_probability", "Odds of each state at the next close, from past changes.", "state"),
        Gauge("state_mean_correlation", "Each state's mean correlation in the model in force.", "state"),
        Gauge(
            "model_date", "The start of the quarter of the model in force.", suffix="model_timestamp_seconds"
        ),
        Gauge("symbols", "Symbols in the last epoch."),
        Gauge("mean_correlation", "Mean correlation between symbols over the last epoch."),
        Gauge("eigenvalue_1", "Largest eigenvalue of the epoch's correlation matrix."),
        Gauge("eigenvalue_2", "Second eigenvalue of the epoch's correlation matrix."),
        Gauge("eigenvalue_3", "Third eigenvalue of the epoch's correlation matrix."),
        Gauge("participation_ratio", "How many symbols take part in the leading eigenvector."),
        Gauge("sector_weight", "Each sector's share of the leading eigenvector, squared.", "sector"),
        Gauge(
            "turbulence", "How far the last close's returns lie from what the correlations before it allow."
        ),
        Gauge("turbulence_threshold", "The turbulence above which a close raises equity_turbulence."),
        Gauge(
            "turbulence_first_share",
            "The share of turbulence in which all moved together; the rest is rotation.",
        ),
        Gauge("coverage", "The share of the symbols with a close in the session before that have one now."),
        Gauge("provisional_turbulence", "The turbulence if the latest prices were today's closes."),
        Gauge("provisional_state", "The state if the latest prices were today's closes."),
        Gauge("provisional_novelty", "The novelty if the latest prices were today's closes."),
        Gauge(
            "provisional_mean_correlation", "The mean correlation if the latest prices were today's closes."
        ),
        *book.GAUGES,
        Gauge("stressed_volatility", "The book's volatility with the correlations of the top state."),
    ),
    charts=(
        Chart(
            "Market state",
            {"state": "state"},
            "States are numbered by rising mean correlation, and the top one is stress. "
            "Each quarter's refit can renumber them.",
            states=True,
            alert=STRESS,
        ),
        Chart(
            "Turbulence",
            {"turbulence": "turbulence", "turbulence_threshold": "threshold"},
            "How far each close's returns lie from what the past year allows. Most days are under 1.",
            alert=TURBULENCE,
        ),
        Chart("Mean correlation", {"mean_correlation": "mean correlation"}),
        Chart(
            "Leading eigenvalues",
            {"eigenvalue_1": "λ₁", "eigenvalue_2": "λ₂", "eigenvalue_3": "λ₃"},
            "λ₁ is the strength of the mode in which all symbols move together.",
        ),
        Chart("Novelty", {"novelty": "novelty"}, "Above 1, the day fits none of the model's states well."),
        book.CHART,
    ),
    headlines={
        "turbulence": "turbulence",
        "mean_correlation": "mean correlation",
        "portfolio_volatility": "the book's volatility",
    },
    book_columns=("portfolio_volatility", "stressed_volatility", "diversification_ratio"),
)
