import numpy as np
import pytest
from scipy import stats

from analytics.xrp.drop import usual_ratios, wallet_falls
from analytics.xrp.elements import BIN_EDGES, Distribution, element_sd, random_law, signal_rows, tensor_rows
from analytics.xrp.ensemble import ensemble_rho
from analytics.xrp.prices import correlation, regression
from analytics.xrp.spectrum import leading_mode, randomised, reshuffled, spectrum


def dense_tensor(vectors):
    z = stats.zscore(vectors, ddof=1)
    return np.einsum("tia,tjb->abij", z, z) / (len(z) - 1)


def panel(shape, seed=0):
    """Noise, and a factor that all wallets share."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape) + rng.normal(size=(shape[0], 1, shape[2]))


@pytest.mark.parametrize("shape", [(5, 71, 8), (5, 2, 32), (5, 4, 3), (3, 9, 1), (9, 6, 5)])
def test_the_qr_route_gives_the_dense_tensors_spectrum(shape):
    vectors = panel(shape)
    dense = np.linalg.svdvals(np.linalg.svdvals(dense_tensor(vectors)).transpose(2, 0, 1))
    rho = spectrum(vectors)
    np.testing.assert_allclose(rho, dense[: len(rho)], atol=1e-10)
    np.testing.assert_allclose(dense[len(rho) :], 0, atol=1e-10)
    np.testing.assert_allclose(list(tensor_rows(vectors)), dense_tensor(vectors), atol=1e-12)
    assert element_sd(vectors) == pytest.approx(dense_tensor(vectors).std())


def test_a_wallet_that_never_moves_adds_nothing():
    vectors = panel((5, 6, 4))
    still = np.concatenate([vectors, np.full((5, 1, 4), 0.1)], axis=1)
    np.testing.assert_allclose(spectrum(still), spectrum(vectors), atol=1e-12)


def test_a_single_week_is_refused():
    with pytest.raises(ValueError, match=r"weeks ≥ 2.*\(1, 6, 4\)"):
        spectrum(panel((1, 6, 4)))


def test_the_signal_is_the_first_term_of_the_double_svd():
    vectors = panel((5, 7, 4))
    left, sigma, right = np.linalg.svd(dense_tensor(vectors))
    outer_left, rho, outer_right = np.linalg.svd(sigma[..., 0])
    signal = rho[0] * np.einsum(
        "a,b,abi,abj->abij", outer_left[:, 0], outer_right[0], left[..., 0], right[:, :, 0]
    )
    np.testing.assert_allclose(list(signal_rows(vectors)), signal, atol=1e-10)
    assert leading_mode(vectors).contributions.sum() == pytest.approx(rho[0])


def test_both_nulls_forget_what_the_wallets_share():
    rng, vectors = np.random.default_rng(0), panel((5, 71, 32))
    shuffled = reshuffled(vectors, rng)
    np.testing.assert_array_equal(np.sort(shuffled, axis=0), np.sort(vectors, axis=0))
    assert spectrum(vectors)[0, 0] > 900
    for null in (shuffled, randomised(vectors.shape, rng)):
        assert spectrum(null)[:2, 0] == pytest.approx([672, 593], rel=0.015)


def test_the_ensembles_null_is_seeded_by_the_day():
    panels = np.array([panel((5, 12, 8), seed) for seed in range(3)])
    first, again, later = (ensemble_rho(panels, day) for day in (1, 1, 2))
    assert first.rho_1_1_null == again.rho_1_1_null != later.rho_1_1_null
    assert first.wallet_ratios.mean() == pytest.approx(first.ratio)


def test_the_wallets_that_leave_the_herd_are_the_drivers():
    def ratios(panels):
        return {f"r{i}": ratio for i, ratio in enumerate(ensemble_rho(panels, 0).wallet_ratios)}

    before, after = np.split(np.array([panel((5, 20, 16), seed) for seed in range(8)]), 2)
    after[:, :, [3, 11, 17]] = np.random.default_rng(0).normal(size=(4, 5, 3, 16))
    assert set(list(wallet_falls(ratios(after), usual_ratios([ratios(before)])))[:3]) == {"r3", "r11", "r17"}


def test_moments_and_histogram_of_values_added_in_pieces():
    values = np.random.default_rng(0).beta(2, 5, 3000) - 0.5
    found = Distribution()
    for piece in np.split(values, 3):
        found.add(piece)
    expected = [np.abs(values).mean(), values.std(), stats.kurtosis(values, fisher=False)]
    assert [found.mean_absolute, found.sd, found.kurtosis] == pytest.approx(expected)
    np.testing.assert_allclose(found.density, np.histogram(values, BIN_EDGES, density=True)[0])


def test_longer_windows_approach_the_law():
    points = random_law(40, 8, np.random.default_rng(0))
    excess = [point.rho_1_1 / point.law for point in points if point.weeks]
    assert excess == sorted(excess, reverse=True)
    assert [point.rho_1_1 / point.law for point in points if not point.weeks] == pytest.approx(
        [1] * 4, abs=0.06
    )


def test_the_regression_against_scipy():
    rng = np.random.default_rng(0)
    first, second, noise = rng.normal(size=(3, 18))
    price = 3 - first + noise
    fit = regression(*(np.append(series, end) for series, end in [(first, 1), (second, 1), (price, np.nan)]))

    def beyond_second(series):
        return series - np.polyval(np.polyfit(second, series, 1), second)

    partial = stats.linregress(beyond_second(first), beyond_second(price))
    unexplained = np.var(beyond_second(price)) * (1 - partial.rvalue**2) / np.var(price)
    t = partial.slope / partial.stderr * np.sqrt(15 / 16)  # one more coefficient than linregress knows of
    assert (fit.weeks, fit.coefficients[1], fit.r_squared) == pytest.approx(
        (18, partial.slope, 1 - unexplained)
    )
    assert fit.coefficient_p[1] == pytest.approx(2 * stats.t.sf(abs(t), 15))
    assert fit.p == pytest.approx(stats.f.sf((1 / unexplained - 1) * 15 / 2, 2, 15))


def test_the_adjusted_p_is_not_fooled_by_two_random_walks():
    walks = np.random.default_rng(0).normal(size=(300, 2, 40)).cumsum(axis=2)
    found = [correlation(*pair) for pair in walks]
    assert np.mean([one.p < 0.05 for one in found]) > 0.5
    assert np.mean([one.p_adjusted < 0.05 for one in found]) < 0.15


def test_few_weeks_or_a_flat_price_give_no_statistics():
    rho = np.arange(8.0)
    assert correlation(rho[:4], rho[:4]) is None
    assert regression(rho, rho**2, np.ones(8)) is None
