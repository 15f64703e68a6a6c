"""The paper's analysis of a finished set of days. Unlike the monitor, it sees them all at once."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analytics.arrays import Flags, Floats
from analytics.fx import news
from analytics.fx.correlation import DailyMatrices
from analytics.fx.model import LEAST_PAIRS, GaussianModel, fit, normalised_errors
from analytics.fx.monitor import MeasuredDay
from analytics.fx.rules import Rules
from analytics.fx.score import feature_columns

LEAST_DAYS = 20
"""With fewer, a dozen observables have no usable covariance."""

TRAINING_SHARE = 0.6
"""The paper chose its features on 22 months, and tried them on the next 13."""


@dataclass(frozen=True)
class FxStudy:
    """A panel, the model fitted to it, and the features chosen on it."""

    panel: DailyMatrices
    matrices: Floats
    values: Floats
    """(days, 35)"""
    model: GaussianModel
    errors: Floats
    columns: list[int]
    components: int

    @property
    def vectors(self) -> Floats:
        return self.values[:, self.columns]


@dataclass(frozen=True)
class NewsTest:
    """One row of the paper's tables in section 6.1.4."""

    sample: str
    metric: str
    features: str
    contrast: news.Contrast


def study(panel: DailyMatrices, rules: Rules) -> FxStudy:
    if len(panel.days) < LEAST_DAYS or len(panel.pairs) < LEAST_PAIRS:
        raise ValueError(
            f"the analysis needs {LEAST_DAYS} complete days of {LEAST_PAIRS} pairs, "
            f"and there are {len(panel.days)} days of {len(panel.pairs)}"
        )
    matrices, values = panel.matrices(), panel.observables()
    model = fit(values, len(panel.pairs))
    errors = normalised_errors(values, model)
    if np.isnan(errors).any():
        raise ValueError("the analysis needs days that differ, and these all have the same correlations")
    columns = feature_columns(errors, rules)
    return FxStudy(panel, matrices, values, model, errors, columns, news.component_count(matrices))


def news_tests(
    whole: FxStudy, readings: Sequence[MeasuredDay], news_days: Collection[int], covered: Flags, rules: Rules
) -> Iterator[NewsTest]:
    """Contrast the most and least distant days, by each distance, in and out of sample.

    *In sample* is the whole panel. *Out of sample* is its last 40%, with the observables and the number
    of components chosen on the days before; as in the paper, its distances are from its own mean. The
    monitor's score and volatility ratio, which never look ahead, stand beside both. Only the panel's days
    that the calendar has `covered` are ranked.
    """
    days = [day.day for day in whole.panel.days]
    is_news = np.isin(days, list(news_days))
    score = {reading.day: reading.mahalanobis for reading in readings}
    ratio = {reading.day: reading.volatility_ratio for reading in readings}
    live = {
        ("monitor", "score"): np.array([score.get(day) for day in days], float),
        ("monitor", "volatility ratio"): np.array([ratio.get(day) for day in days], float),
    }
    samples = {"in sample": (whole, slice(None))}
    if (split := int(TRAINING_SHARE * len(days))) >= LEAST_DAYS:
        training = study(DailyMatrices(whole.panel.pairs, whole.panel.days[:split]), rules)
        samples["out of sample"] = (training, slice(split, None))
    for sample, (chosen, rows) in samples.items():
        found = news.distances(whole.values[rows][:, chosen.columns], whole.matrices[rows], chosen.components)
        for (metric, features), distances in (found | {key: x[rows] for key, x in live.items()}).items():
            for contrast in news.contrasts(np.where(covered[rows], distances, np.nan), is_news[rows]):
                yield NewsTest(sample, metric, features, contrast)
