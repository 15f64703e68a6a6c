"""The FX dashboard."""

from grafana.board import Headline, OverviewRow
from grafana.boards import tiles
from grafana.panels import Line, bars, chart, number
from grafana.queries import now, past, peak

CLOSED = "Closed or warming up"

_SCORE = (
    Line(past("fx_mahalanobis", peaks=True), "Daily score"),
    Line(past("fx_threshold"), "Threshold", reference=True),
)
_TURBULENCE = (
    Line(peak("fx_turbulence_now"), "Turbulence"),
    Line(past("fx_turbulence", peaks=True), "Highest of the last day"),
    # In version 0.1.0 this alert's threshold was that of the shock ratio, which has no place here.
    Line(
        f"({tiles.threshold('fx_volatility_shock').expression}) and ({past('fx_turbulence')})",
        "Threshold",
        reference=True,
    ),
)

OVERVIEW_ROW = OverviewRow(
    Headline("FX: how far the day's correlations lie from those of the past year.", _SCORE),
    Headline("FX: turbulence.", _TURBULENCE),
)

_score = chart(
    "Daily score against its threshold",
    "How far the day's pattern of correlations lies from those of the past year, as a Mahalanobis "
    "distance. Above the threshold, fx_anomaly opens.",
    *_SCORE,
    log=True,
    width=16,
)
_turbulence = chart(
    "Turbulence against its threshold",
    "How far the last hours' returns lie from what the usual volatilities and correlations allow, and each "
    "day's highest. Above the threshold, fx_volatility_shock opens.",
    *_TURBULENCE,
    log=True,
    width=16,
)

BOARD = tiles.kind_board(
    "fx",
    "Realized correlations between currency pairs, against a permutation invariant Gaussian model.",
    since="180d",
    alerts={"fx_anomaly": _score, "fx_volatility_shock": _turbulence},
    panels=[
        number(
            "Nowcast over threshold",
            "The last 24 trading hours' score, as a share of the daily threshold. Well above that, by "
            "default at 130%, fx_anomaly opens before the day ends.",
            Line(f"{now('fx_nowcast')} / {now('fx_threshold')}", "Nowcast"),
            unit="percentunit",
            colours={1: "orange"},
            empty=CLOSED,
        ),
        number(
            "Most similar day",
            "The day of the past year whose correlations were most like those of the latest.",
            Line(f"1000 * {now('fx_similar_timestamp_seconds')}", "Date"),
            unit="time:YYYY-MM-DD",
        ),
        number(
            "Pairs", "Currency pairs with enough quotes on the latest day.", Line(now("fx_pairs"), "Pairs")
        ),
        _score,
        tiles.drivers(
            "What drives the score",
            "The pairs whose correlations moved most on the latest day, in baseline standard deviations.",
            "fx_anomaly",
            width=8,
        ),
        _turbulence,
        tiles.drivers(
            "What drives turbulence",
            "The currencies that moved most in the last hours.",
            "fx_volatility_shock",
            width=8,
        ),
        chart(
            "Shock ratio",
            "The largest ratio of a pair's volatility in the last hour to its usual one, and each day's "
            "highest. It raises no alert.",
            Line(peak("fx_shock_ratio"), "Last hour"),
            Line(past("fx_shock_peak", peaks=True), "Highest of the last day"),
            Line(past("fx_shock_threshold"), "Usual top", reference=True),
            unit="suffix:×",
            log=True,
            width=8,
        ),
        tiles.first_share("fx_turbulence_first_share", width=8),
        bars(
            "Most volatile pairs",
            "The latest day's volatility over each pair's usual one.",
            Line(f"sort_desc({now('fx_pair_volatility_ratio', by='pair')})", "{{pair}}"),
            unit="suffix:×",
            width=8,
        ),
        chart(
            "Nowcast",
            "The last 24 trading hours' score, renewed every five minutes. It has no imported history.",
            Line(peak("fx_nowcast"), "Nowcast"),
            Line(past("fx_threshold"), "Daily threshold", reference=True),
            log=True,
            empty=CLOSED,
        ),
        chart(
            "Daily volatility ratio",
            "Correlation is blind to size, so read this beside the score: the largest ratio of a pair's "
            "volatility that day to its usual one.",
            Line(past("fx_volatility_ratio", peaks=True), "Volatility ratio"),
            unit="suffix:×",
        ),
        chart(
            "Mean correlation",
            "The mean realized correlation between the pairs, from five-minute returns.",
            Line(past("fx_mean_correlation"), "Mean correlation"),
        ),
        chart(
            "The model's error",
            "How far the Gaussian model is from the baseline, in standard deviations. The paper found 0.42.",
            Line(past("fx_fit_error"), "Mean normalised error"),
            unit="suffix: SD",
        ),
        *tiles.book("fx"),
    ],
)
