"""The report's mathematics, against dense matrices and random ones."""

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from analytics.equity.epochs import factor, factors
from analytics.equity.sectors import Sectors
from analytics.equity.spectrum import spectrum
from analytics.equity.states import Clustering
from analytics.equity.structure import marchenko_pastur, noise_band, normalised, split_market_mode, truncated
from analytics.equity.study import spectra, study


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("symbols", "q"), [(400, 40), (100, 400)])
def test_noise_follows_marchenko_pastur(random, symbols, q):
    found = np.concatenate([spectrum(factor(random.normal(size=(q, symbols)))).eigenvalues for _ in range(8)])
    found = found[found > 0]
    grid = np.linspace(*noise_band(symbols, q), 2000)
    expected = np.cumsum(marchenko_pastur(grid, symbols, q)) * (grid[1] - grid[0])
    np.testing.assert_allclose(np.searchsorted(np.sort(found), grid) / len(found), expected, atol=0.03)


def test_the_truncated_factor_gives_the_normalised_sum_of_modes(random):
    epoch = random.normal(size=(20, 30))
    values, vectors = np.linalg.eigh(np.corrcoef(epoch.T))
    found = spectrum(factor(epoch), modes=2)
    f = truncated(found.eigenvalues[:2], found.vectors)
    np.testing.assert_allclose(f @ f.T, normalised(vectors[:, -2:] * values[-2:] @ vectors[:, -2:].T))


def test_the_residual_keeps_every_eigenvalue_but_the_first(random):
    matrix = np.cov(random.normal(size=(6, 50)) + random.normal(size=50))
    residual = split_market_mode(matrix)[1]
    np.testing.assert_allclose(np.linalg.eigvalsh(residual)[1:], np.linalg.eigvalsh(matrix)[:-1])


def test_no_later_eigenvector_turns_against_its_predecessor(random):
    vectors = spectra(factors(random.normal(size=(120, 12)))).vectors[:, :, 1:]
    assert (vectors[1:] * vectors[:-1]).sum(axis=1).min() >= 0


def test_sector_matrix_leaves_out_the_diagonal():
    matrix = np.array([[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]])
    np.testing.assert_allclose(Sectors.of(["A", "A", "B"]).matrix(matrix), [[0.8, 0.2], [0.2, np.nan]])


def test_features_that_see_the_level_find_two_plain_regimes(random):
    calm, stressed = random.normal(size=(2, 40, 20, 16))
    stack = np.array([factor(epoch) for epoch in [*calm, *(stressed + 4 * random.normal(size=(40, 20, 1)))]])

    found = study(stack.astype(np.float32), Clustering(k=2), choices=[2, 3], epsilon=0.5)

    for name in ("full_matrix", "eigenvalues", "truncated_2", "truncated_3", "power_map"):
        assert found.partitions[name].labels.tolist() == [1] * 40 + [2] * 40, name
    points = np.array([(f @ f.T)[np.triu_indices(16, 1)] for f in stack])
    scores = (points - points.mean(axis=0)) / points.std(axis=0)
    assert found.silhouettes[2] == pytest.approx(silhouette_score(scores, found.states.labels), abs=1e-4)


def test_the_market_mode_keeps_a_positive_sum_through_a_flip():
    calm = [np.array([[x], [-1.0], [0.1]]) * [1, 0, 0] for x in (1.0, 0.8)]
    vectors = spectra(np.array(calm)).vectors[:, :, 0]
    assert vectors[0] @ vectors[1] < 0
    assert (vectors.sum(axis=1) > 0).all()
