"""How well the fitted model describes each cubic and quartic observable (Barnes et al., section 5)."""

from dataclasses import dataclass

import numpy as np

from analytics.arrays import Flags, Floats
from analytics.fx import wick
from analytics.fx.model import GaussianModel, normalised_errors
from analytics.fx.observables import NAMES, PREDICTED

BOOTSTRAP_SAMPLES = 1000
BOOTSTRAP_LEVEL = 0.997
"""The paper's choice, which matches three standard errors."""


@dataclass(frozen=True)
class Agreement:
    """One observable, in the model and over the days."""

    graph: str
    model_mean: float
    sample_mean: float
    normalised_error: float
    model_sd: float
    sample_sd: float
    day_capture: float
    """The share of days within two sample SDs of the sample mean; 95.4% for a Gaussian."""
    model_day_capture: float
    """The same by the model's mean and SD."""
    balanced_accuracy: float | None
    standard_error: float
    bootstrap_low: float
    bootstrap_high: float


def model_sd(model: GaussianModel, graph: str) -> float:
    """√(⟨O²⟩ − ⟨O⟩²) by Wick's theorem (equation 5.3): exact, also where the paper had to estimate.

    >>> round(model_sd(GaussianModel(5, 1.3, 0.8, 0.2, 0.05), "ij"), 9)  # √(p v0)
    4.0
    """
    return float(np.sqrt(max(model.evaluate(wick.terms(wick.variance(graph))).sum(), 0.0)))


def balanced_accuracy(typical: Flags, predicted: Flags) -> float | None:
    """The mean of the true positive and true negative rates (equation 5.6); None if a class is empty.

    >>> balanced_accuracy(np.array([True, True, False]), np.array([True, False, False]))
    0.75
    """
    if typical.all() or not typical.any():
        return None
    return float(predicted[typical].mean() + (~predicted[~typical]).mean()) / 2


def agreements(values: Floats, model: GaussianModel, seed: int = 0) -> list[Agreement]:
    """Compare the model with `values`, (days, 35), for each of the 31 observables that it predicts."""
    days = len(values)
    draws = np.random.default_rng(seed).multinomial(days, np.full(days, 1 / days), BOOTSTRAP_SAMPLES)
    tail = (1 - BOOTSTRAP_LEVEL) / 2
    columns = zip(
        NAMES[PREDICTED],
        values[:, PREDICTED].T,
        model.means()[PREDICTED].tolist(),
        normalised_errors(values, model).tolist(),
        strict=True,
    )
    found = []
    for graph, sample, expected, error in columns:
        mean, sd, expected_sd = float(sample.mean()), float(sample.std(ddof=1)), model_sd(model, graph)
        typical, predicted = np.abs(sample - mean) <= 2 * sd, np.abs(sample - expected) <= 2 * expected_sd
        low, high = np.quantile(draws @ sample / days, [tail, 1 - tail]).tolist()
        found.append(
            Agreement(
                graph=graph,
                model_mean=expected,
                sample_mean=mean,
                normalised_error=error,
                model_sd=expected_sd,
                sample_sd=sd,
                day_capture=float(typical.mean()),
                model_day_capture=float(predicted.mean()),
                balanced_accuracy=balanced_accuracy(typical, predicted),
                standard_error=sd / days**0.5,
                bootstrap_low=low,
                bootstrap_high=high,
            )
        )
    return found
