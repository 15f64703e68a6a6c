"""The routes through factors and Gram matrices, against the dense matrices."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import KMeans

from analytics.equity.epochs import SlidingFactors, factor, factors, mean_correlation, presence, present
from analytics.equity.kmeans import kmeans
from analytics.equity.panel import choose_symbols
from analytics.equity.spectrum import spectrum
from analytics.equity.states import Clustering, fit_states
from analytics.equity.transitions import StateChange, latest_change, stationary, transition_matrix


def market(days, symbols, seed=0):
    random = np.random.default_rng(seed)
    loading = np.repeat(random.choice([0.2, 0.8, 2.0], days // 40 + 1), 40)[:days, None]
    return 0.01 * (loading * random.normal(size=(days, 1)) + random.normal(size=(days, symbols)))


def triangles(returns, q=20):
    """Each epoch's correlations by numpy.corrcoef, NaN for a symbol that misses more than two returns."""
    rows = []
    for start in range(len(returns) - q + 1):
        epoch = returns[start : start + q]
        filled = np.where(np.isnan(epoch).sum(axis=0) > 2, np.nan, np.nan_to_num(epoch))
        rows.append(np.corrcoef(filled.T)[np.triu_indices(returns.shape[1], 1)])
    return np.array(rows)


@pytest.mark.parametrize("symbols", [6, 60])
def test_spectrum_matches_the_dense_matrix(symbols):
    epoch = market(20, symbols)
    epoch[:2, 0] = epoch[:3, 1] = np.nan
    epoch[:, 2] = 0.003
    dense = np.corrcoef(np.nan_to_num(np.delete(epoch, [1, 2], axis=1)).T)
    values, vectors = np.linalg.eigh(dense)

    f = factor(epoch)
    found = spectrum(f)

    assert np.flatnonzero(~present(f)).tolist() == [1, 2]
    np.testing.assert_allclose(found.eigenvalues[:3], values[:-4:-1])
    np.testing.assert_allclose(np.delete(found.weights, [1, 2]), vectors[:, -1] ** 2)
    assert found.participation_ratio == pytest.approx(1 / np.sum(vectors[:, -1] ** 4))
    assert mean_correlation(f) == pytest.approx(dense[np.triu_indices(symbols - 2, 1)].mean())


@settings(derandomize=True, max_examples=60, deadline=None)
@given(arrays(float, (9, 3), elements=st.sampled_from([0.0, 0.01, -0.02, np.nan])))
def test_presence_from_counts_is_presence_in_the_factors(returns):
    np.testing.assert_array_equal(presence(returns, 4, 1), present(factors(returns, 4, 1)))


@pytest.mark.parametrize("symbols", [5, 700], ids=["one batch", "many"])
def test_the_stack_holds_each_epochs_own_factor(symbols):
    returns = market(40, symbols)
    returns[5:8, 0] = returns[30, 1] = np.nan
    each = [factor(returns[start : start + 20]) for start in range(21)]
    np.testing.assert_allclose(factors(returns), each, atol=1e-7)


def test_kmeans_on_the_gram_matrix_finds_scikit_learns_clusters():
    random = np.random.default_rng(1)
    points = random.normal(size=(200, 6)) + 3 * random.normal(size=(4, 6))[random.integers(4, size=200)]
    theirs = KMeans(4, n_init=10, random_state=0).fit_predict(points)
    assert len(set(zip(kmeans(points @ points.T, 4), theirs, strict=True))) == 4


def test_kmeans_survives_fewer_distinct_points_than_clusters():
    assert set(kmeans(np.ones((6, 6)), 3)) == {0, 1, 2}


@pytest.mark.parametrize("symbols", [40, 150], ids=["all pairs", "sampled pairs"])
def test_states_are_as_tight_as_scikit_learns(symbols):
    returns = market(260, symbols)
    points = triangles(returns)
    scores = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 0.05)
    theirs = KMeans(3, n_init=10, random_state=0).fit(scores.astype(np.float32))
    model = fit_states(factors(returns), Clustering(k=3))
    assert model.inertia == pytest.approx(theirs.inertia_, rel=1e-3)
    assert np.all(np.diff(model.mean_correlations) > 0)


def test_a_pair_counts_only_where_both_symbols_are_present():
    returns = market(200, 36)
    returns[:30, 0] = returns[100:104, 35] = np.nan
    returns[:, 2] = returns[:, 1]
    points, stack = triangles(returns), factors(returns)

    model = fit_states(stack, Clustering(k=3))

    centres = np.array([np.nanmean(points[model.labels == state], axis=0) for state in (1, 2, 3)])
    squares = ((points[:, None] - centres) / np.maximum(np.nanstd(points, axis=0), 0.05)) ** 2
    distances = np.sqrt(np.nanmean(squares, axis=2)).min(axis=1)
    placed = [model.place(f) for f in stack]
    np.testing.assert_allclose(model.centres, centres, atol=1e-5)
    assert model.inertia == pytest.approx(np.nansum(squares, axis=2).min(axis=1).sum(), rel=1e-4)
    assert [place.state for place in placed] == model.labels.tolist()
    novelty = distances / np.quantile(distances, 0.99)
    np.testing.assert_allclose([place.novelty for place in placed], novelty, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("listed_late", [0, 4, 30])
def test_a_fit_on_sampled_pairs_places_its_epochs_as_all_pairs_do(seed, listed_late):
    returns = market(320, 200, seed)
    returns[:60, :listed_late] = returns[200:205, 50] = np.nan
    points = triangles(returns)

    model = fit_states(SlidingFactors(returns, 20), Clustering(k=6))

    weights, known = np.maximum(np.nanstd(points, axis=0), 0.05) ** -2, np.isfinite(points).sum(axis=1)
    squares = np.transpose([np.nan_to_num(points - centre) ** 2 @ weights for centre in model.centres])
    assert model.labels.tolist() == (squares.argmin(axis=1) + 1).tolist()
    assert model.inertia == pytest.approx(squares.min(axis=1).sum(), rel=1e-4)
    assert model.far == pytest.approx(np.quantile(np.sqrt(squares.min(axis=1) / known), 0.99), rel=1e-4)


def test_a_model_that_has_placed_an_epoch_can_be_pickled():
    epochs = factors(market(80, 6))
    model = fit_states(epochs, Clustering(k=2))
    placed = model.place(epochs[-1])

    assert pickle.loads(pickle.dumps(model)).place(epochs[-1]) == placed


def test_the_most_complete_symbols_are_chosen():
    here = np.ones((100, 4), bool)
    here[:6, 0] = here[:2, 1] = False
    assert choose_symbols(here, "ABCD").tolist() == [1, 2, 3]
    assert choose_symbols(here, "ABCD", most=2).tolist() == [2, 3]


def test_the_stationary_vector_is_where_the_chain_ends_up():
    odds = transition_matrix(np.random.default_rng(0).choice([1, 2, 3], 300, p=[0.6, 0.3, 0.1]), 3)
    np.testing.assert_allclose(stationary(odds), np.linalg.matrix_power(odds, 200)[0])


def test_changes_along_a_history():
    states = np.array([int(state) for state in "1112112223545544433"])
    changes = {end: latest_change(states[: end + 1], k=5) for end in range(len(states))}
    assert {end: change for end, change in changes.items() if change} == {
        7: StateChange("transition", 1),
        10: StateChange("stress", 3),
        12: StateChange("stress", 4),
        15: StateChange("transition", 5),
        18: StateChange("transition", 4),
    }
