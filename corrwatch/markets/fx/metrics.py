"""How the FX market shows in the exports, the metrics and the page."""

from corrwatch.markets import book
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from corrwatch.markets.presentation import Chart, Gauge, Presentation

PRESENTATION = Presentation(
    columns=(
        "pairs",
        "mean_correlation",
        "mahalanobis",
        "threshold",
        "volatility_ratio",
        "shock_peak",
        "shock_threshold",
        "fit_error",
        "similar_date",
        "turbulence",
        "turbulence_threshold",
    ),
    gauges=(
        Gauge("pairs", "Currency pairs that count on the latest day."),
        Gauge("mean_correlation", "Mean realized correlation between the pairs on the latest day."),
        Gauge("mahalanobis", "Distance of the latest day's observables from those of its baseline."),
        Gauge("threshold", "The distance above which that day raises fx_anomaly."),
        Gauge("volatility_ratio", "Largest ratio of a pair's volatility on that day to its usual one."),
        Gauge("pair_volatility_ratio", "That ratio, for the five pairs where it is largest.", label="pair"),
        Gauge("nowcast", "The distance of the last 288 bars of open market, renewed every five minutes."),
        Gauge("shock_ratio", "Largest ratio of a pair's volatility in the last hour to its usual one."),
        Gauge("shock_peak", "Largest shock ratio of the latest day."),
        Gauge("shock_threshold", "The usual top of the daily shock peaks: their `shock_quantile`."),
        Gauge(
            "turbulence_now", "How far the last hours' returns lie from what the usual correlations allow."
        ),
        Gauge("turbulence", "Highest turbulence of the latest day."),
        Gauge("turbulence_threshold", "The turbulence above which that day raised fx_volatility_shock."),
        Gauge(
            "turbulence_first_share", "The share of that peak in the first component; the rest is rotation."
        ),
        Gauge("fit_error", "Mean normalised error of the Gaussian model on the baseline, in SDs."),
        Gauge("similar_date", "The baseline day nearest to the latest.", suffix="similar_timestamp_seconds"),
        Gauge("similar_distance", "Mahalanobis distance between those two days."),
        Gauge("model_mu", "The fitted model's mean level."),
        Gauge("model_v0", "The fitted model's variance of the overall level."),
        Gauge("model_vh", "The fitted model's variance of each pair's own level."),
        Gauge("model_v2", "The fitted model's variance of the rest."),
        *book.GAUGES,
    ),
    charts=(
        Chart(
            "Correlation anomaly",
            {"mahalanobis": "score", "threshold": "threshold"},
            "How far each day's correlations lie from those of the year before it.",
            alert=ANOMALY,
        ),
        Chart(
            "Turbulence",
            {"turbulence": "daily peak", "turbulence_threshold": "threshold"},
            "How far the returns of a few hours lay from what the usual correlations allow.",
            alert=SHOCK,
        ),
        Chart(
            "Size of moves",
            {"shock_peak": "wildest hour", "volatility_ratio": "whole day"},
            "The volatility of the pair that moved most, in multiples of its usual one.",
        ),
        Chart("Mean correlation", {"mean_correlation": "mean correlation"}),
        book.CHART,
    ),
    headlines={
        "turbulence": "turbulence",
        "mahalanobis": "anomaly score",
        "mean_correlation": "mean correlation",
        "portfolio_volatility": "the book's volatility",
    },
    book_columns=("portfolio_volatility", "diversification_ratio"),
)
