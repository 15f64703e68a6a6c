"""The paper's tests of news and similarity, against the textbook routes."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import hypergeom
from sklearn.decomposition import PCA

from analytics.fx import news
from analytics.fx.correlation import DailyMatrices, panel
from analytics.fx.monitor import readings
from analytics.fx.rules import Rules
from analytics.fx.similarity import entries, similarity
from analytics.fx.study import news_tests, study
from tests.analytics.fx.support import simulated_days


@pytest.fixture(scope="module")
def found():
    return readings(simulated_days(), Rules())


@pytest.fixture(scope="module")
def whole(found):
    return study(panel([reading.matrix for reading in found if reading.matrix], 0.9), Rules())


def test_contrasts_count_the_two_ends_and_skip_unknown_days():
    distances = np.append(np.arange(120.0), [np.nan] * 90)
    has_news = (distances >= 110) | (distances < 2) | np.isnan(distances)
    narrow, wide = news.contrasts(distances, has_news)
    assert (narrow.size, narrow.top, narrow.bottom, wide.size) == (25, 0.4, 0.08, 50)
    assert narrow.odds_ratio == pytest.approx((10 / 15) / (2 / 23))
    assert narrow.p_value == pytest.approx(hypergeom.sf(9, 50, 12, 25))


def test_equal_distances_are_not_ranked():
    equal = 7 + np.random.default_rng(0).normal(scale=1e-13, size=120)
    assert news.contrasts(equal, np.arange(120) < 30) == []


def test_days_outside_the_calendar_take_no_part_in_the_contrasts(whole, found):
    covered = np.arange(len(whole.panel.days)) < 60
    news_days = [day.day for day in whole.panel.days[:60]]
    tests = list(news_tests(whole, found, news_days, covered, Rules()))
    assert {(t.contrast.size, t.contrast.top, t.contrast.bottom) for t in tests} == {(25, 1, 1)}


def test_principal_components_agree_with_scikit_learn(whole):
    scores = PCA(0.7, whiten=True).fit_transform(entries(whole.matrices))
    assert whole.components == scores.shape[1]
    distances = news.distances(whole.vectors, whole.matrices, whole.components)
    np.testing.assert_allclose(distances["Euclidean", "PCA"], np.linalg.norm(scores, axis=1))


def test_raw_mahalanobis_is_left_out_when_days_are_too_few(whole):
    enough, few = (news.distances(whole.vectors[:days], whole.matrices[:days], 3) for days in (68, 67))
    assert enough.keys() - few.keys() == {("Mahalanobis", "raw correlations")}


def test_news_on_the_distant_days_is_found_in_and_out_of_sample(whole, found):
    distance = news.distances(whole.vectors, whole.matrices, 3)["Mahalanobis", "observables"]
    news_days = [whole.panel.days[i].day for i in np.argsort(-distance)[:60]]
    covered = np.ones(len(distance), bool)
    tests = [t for t in news_tests(whole, found, news_days, covered, Rules()) if t.contrast.size == 25]
    inside, outside = (t.contrast for t in tests if (t.metric, t.features) == ("Mahalanobis", "observables"))
    assert (inside.top, inside.bottom, inside.odds_ratio) == (1, 0, np.inf)
    assert outside.p_value < 0.01


def test_the_closest_and_furthest_days_are_those_of_a_full_search(whole):
    vectors = whole.vectors[:, :4]
    distances = squareform(pdist(vectors, "mahalanobis"))
    result = similarity(vectors, whole.matrices)
    for couples, extreme in [
        (result.closest, distances[distances > 0].min()),
        (result.furthest, distances.max()),
    ]:
        first, second, distance = couples[0]
        assert [distance, distances[first, second]] == pytest.approx([extreme, extreme])


def test_fixed_observables_replace_the_least_gaussian(whole):
    fixed = study(whole.panel, Rules(observables=("ij", "ij,ij")))
    np.testing.assert_allclose(fixed.vectors.T, [(whole.matrices**k).sum(axis=(1, 2)) for k in (1, 2)])


def test_too_few_days_are_refused(whole):
    with pytest.raises(ValueError, match="there are 5 days of 12"):
        study(DailyMatrices(whole.panel.pairs, whole.panel.days[:5]), Rules())
