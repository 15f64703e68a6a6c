"""The observables, the model and its moments, each against an independent route."""

from collections import Counter
from importlib.resources import files

import numpy as np
import pytest

from analytics.fx import wick
from analytics.fx.distance import whitening
from analytics.fx.gaussianity import agreements, model_sd
from analytics.fx.model import GaussianModel, fit
from analytics.fx.observables import NAMES, observables
from analytics.fx.sampling import nearest_correlation, sample

MODEL = GaussianModel(6, 1.3, 0.5, 0.2, 0.05)


def literal_covariance(model):
    """cov(M_ij, M_kl) from the three projectors, as (n², n²)."""
    n, delta = model.n, np.eye(model.n)
    i, j, k, m = np.indices((n,) * 4)
    f = delta - 1 / n
    p0 = 1 / (n * (n - 1))
    ph = (f[i, k] + f[i, m] + f[j, k] + f[j, m]) / (2 * (n - 2))
    p2 = (delta[i, k] * delta[j, m] + delta[i, m] * delta[j, k]) / 2 - p0 - ph
    return ((model.v0 * p0 + model.vh * ph + model.v2 * p2) * (i != j) * (k != m)).reshape(n * n, n * n)


@pytest.fixture(scope="module")
def monte_carlo():
    n = MODEL.n
    mean = MODEL.mu / np.sqrt(n * (n - 1)) * (1 - np.eye(n))
    draws = np.random.default_rng(0).multivariate_normal(mean.ravel(), literal_covariance(MODEL), 200_000)
    return observables(draws.reshape(-1, n, n))


def test_the_stored_table_is_what_the_derivation_gives():
    stored = files("analytics.fx").joinpath("observables.json").read_text()
    assert stored == wick.table(), "run `python -m analytics.fx.wick`"


def test_graphs_are_counted_as_in_the_paper():
    assert Counter(len(name.split(",")) for name in NAMES) == {1: 1, 2: 3, 3: 8, 4: 23}


@pytest.mark.parametrize("n", [4, 5, 9])
def test_observables_equal_their_einsum(n):
    [matrix] = sample(GaussianModel(n, 1.3, 0.5, 0.2, 0.05), 1, np.random.default_rng(n))
    literal = [np.einsum(f"{name}->", *[matrix] * len(name.split(",")), optimize=True) for name in NAMES]
    np.testing.assert_allclose(observables(matrix), literal, rtol=1e-10)


@pytest.mark.parametrize("n", [4, 7, 28, 100])
def test_a_matrix_has_the_same_bits_in_any_batch(n):
    matrices = sample(GaussianModel(n, 1.3, 0.5, 0.2, 0.05), 13, np.random.default_rng(n))
    together = observables(matrices)
    np.testing.assert_array_equal(together, [observables(matrix.copy()) for matrix in matrices])
    np.testing.assert_array_equal(together[3:8], observables(np.asfortranarray(matrices[3:8])))


def test_cubic_expectations_match_the_reference():
    reference = [2.586188, 22.510169, 345.953078, 188.812108, 7.903374, 147.942043, 2116.10771, 26228.484317]
    np.testing.assert_allclose(GaussianModel(19, 1.3, 0.5, 0.2, 0.05).means()[4:12], reference, atol=1e-6)


def test_wick_means_agree_with_monte_carlo(monte_carlo):
    standard_errors = monte_carlo.std(axis=0) / np.sqrt(len(monte_carlo))
    assert (np.abs(MODEL.means() - monte_carlo.mean(axis=0)) < 4 * standard_errors).all()


def test_octic_moments_agree_with_monte_carlo(monte_carlo):
    squares = (monte_carlo - MODEL.means()) ** 2
    variances = np.array([model_sd(MODEL, name) for name in NAMES]) ** 2
    assert (np.abs(variances - squares.mean(axis=0)) < 4 * squares.std(axis=0) / np.sqrt(len(squares))).all()


def test_the_fit_recovers_the_parameters(monte_carlo):
    found = fit(monte_carlo, MODEL.n)
    np.testing.assert_allclose([found.mu, found.v0, found.vh, found.v2], [1.3, 0.5, 0.2, 0.05], rtol=0.01)


def test_three_pairs_are_refused():
    with pytest.raises(ValueError, match="at least 4 pairs, got n=3"):
        fit(np.ones((5, 35)), 3)


def test_gaussian_days_agree_with_their_model(monte_carlo):
    for row in agreements(monte_carlo[:3000], MODEL):
        assert row.bootstrap_low < row.model_mean < row.bootstrap_high
        assert row.bootstrap_high - row.bootstrap_low == pytest.approx(6 * row.standard_error, rel=0.25)
        assert row.balanced_accuracy > 0.85


def test_samples_have_the_model_s_covariance():
    draws = sample(MODEL, 100_000, np.random.default_rng(1)).reshape(100_000, -1)
    np.testing.assert_allclose(np.cov(draws.T), literal_covariance(MODEL), atol=1e-3)
    np.testing.assert_allclose(draws[:, 1].mean(), 1.3 / np.sqrt(30), atol=3e-3)


def test_repaired_samples_are_correlation_matrices_and_valid_ones_stay():
    valid = nearest_correlation(sample(GaussianModel(12, 1.9, 0.25, 0.4, 0.3), 20, np.random.default_rng(2)))
    assert np.linalg.eigvalsh(valid).min() > -1e-12
    np.testing.assert_allclose(np.diagonal(valid, axis1=1, axis2=2), 1)
    np.testing.assert_allclose(nearest_correlation(valid), valid, atol=1e-9)


def test_distance_is_mahalanobis_and_ignores_redundant_columns():
    rng = np.random.default_rng(3)
    points = rng.standard_normal((50, 3)) @ rng.standard_normal((3, 3))
    offsets = points - points.mean(axis=0)
    literal = np.sqrt(np.einsum("di,ij,dj->d", offsets, np.linalg.inv(np.cov(points.T)), offsets))
    padded = np.column_stack([points, points[:, 0] - 2 * points[:, 1], np.ones(50)])
    np.testing.assert_allclose(whitening(padded).distance(padded), literal)
