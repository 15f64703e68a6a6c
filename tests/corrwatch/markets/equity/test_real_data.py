"""Twelve years of S&P 500 closes, against values from a separate implementation."""

from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from analytics.equity.epochs import factor, factors
from analytics.equity.states import fit_states
from analytics.equity.turbulence import turbulence
from corrwatch.archive import Archive
from corrwatch.clock import to_day
from corrwatch.markets.equity.models import QuarterModel

CRASH = [date(2020, 2, 24) + timedelta(day) for day in range(5)]


def as_rows(closes):
    return closes.stack().rename("adj_close").reset_index()


def assert_no_refit_fires_stress(run, closes):
    """Unless it is up, stress opens when today's model puts today in the top state, and yesterday not."""
    returns, renumbered, to_clear = np.log(closes).diff(), 0, 0
    armed = [day for day, reading in run.readings.items() if "state" in reading.values]
    with Archive(run.folder) as archive:
        for before, day in pairwise(armed):
            old, new = run.readings[before].values, run.readings[day].values
            state = old["state"]
            if old["model_date"] != new["model_date"]:
                digest = archive.watch("equity").records.get(to_day(day)).arrays["model"].item()
                model = QuarterModel.of(
                    archive.watch("equity").cache.get(f"model/{new['model_date']}", digest)
                )
                epoch = returns.loc[:before, list(model.symbols)].tail(20).to_numpy()
                state = model.states.place(factor(epoch)).state
                renumbered += state != old["state"]
            opens = new["state"] == 5 != state and not to_clear
            assert ((day, "equity_stress") in run.alerts) == opens
            to_clear = 10 if opens or (to_clear and new["state"] == 5) else max(to_clear - 1, 0)
            assert (day, "equity_transition") not in run.alerts or new["state"] == state
    assert renumbered, "no refit renumbered the current state, so nothing was shown"


def test_the_first_half_of_2020_matches_the_expected_table(shared, backfill, closes):
    expected = pd.read_csv(shared / "expected/equity_446_2020h1.csv", index_col="date")
    run = backfill(as_rows(closes.loc[date(2019, 12, 2) : date(2020, 6, 30)]))
    found = pd.DataFrame({str(day): one.values for day, one in run.readings.items() if one.values}).T
    assert list(found.index) == list(expected.index)
    np.testing.assert_allclose(found[expected.columns], expected, rtol=1e-5)
    assert not any(reading.notes for reading in run.readings.values())


def test_a_tenth_of_the_stocks_see_the_covid_crash_and_no_refit_fires(backfill, closes):
    cut = closes.loc[date(2015, 1, 1) : date(2020, 3, 31)].iloc[:, ::10]
    run = backfill(as_rows(cut))
    assert any((day, "equity_stress") in run.alerts for day in CRASH)
    assert_no_refit_fires_stress(run, cut)


def test_one_fit_over_everything_finds_the_thesis_states(closes):
    model = fit_states(factors(np.log(closes).diff().iloc[1:].to_numpy()))
    covid = closes.index[20:][model.labels == 2]
    assert model.inertia == pytest.approx(2.1933e8, rel=1e-3)
    np.testing.assert_allclose(model.mean_correlations, [0.15, 0.26, 0.28, 0.41, 0.56], atol=0.01)
    np.testing.assert_allclose(np.bincount(model.labels)[1:], [690, 294, 962, 711, 341], atol=15)
    assert np.mean((covid >= date(2020, 6, 1)) & (covid < date(2022, 3, 1))) == pytest.approx(0.93, abs=0.02)


def assert_turbulence_matches(run, expected):
    for day, row in expected.iterrows():
        values = run.readings[date.fromisoformat(day)].values
        found = values["turbulence"], values.get("turbulence_threshold", np.nan)
        np.testing.assert_allclose(found, row, rtol=1e-4)


def test_the_first_scores_and_thresholds_match_the_expected_table(shared, backfill, closes):
    expected = pd.read_csv(shared / "expected/equity_turbulence_446.csv", index_col="date")[:"2013-07-31"]
    run = backfill(as_rows(closes.loc[: date(2013, 7, 31)]), min_epochs=1000)
    assert sum("turbulence" in one.values for one in run.readings.values()) == len(expected)
    assert_turbulence_matches(run, expected)


@pytest.mark.slow
def test_twelve_years_of_alerts(shared, backfill, closes):
    run = backfill(as_rows(closes))
    assert_turbulence_matches(
        run, pd.read_csv(shared / "expected/equity_turbulence_446.csv", index_col="date")
    )
    years = sum("state" in reading.values for reading in run.readings.values()) / 252
    names = [name for _, name in run.alerts]
    assert 1 <= names.count("equity_stress") / years <= 3
    assert 0 < names.count("equity_transition") / years < 20
    assert any((day, "equity_stress") in run.alerts for day in CRASH)
    assert_no_refit_fires_stress(run, closes)


def test_every_twentieth_session_s_turbulence_matches_the_expected_table(shared, closes):
    expected = pd.read_csv(shared / "expected/equity_turbulence_446.csv", index_col="date").turbulence[::20]
    returns = np.log(closes).diff()
    for day, score in expected.items():
        window = returns.loc[: date.fromisoformat(day)].tail(251).to_numpy()
        assert turbulence(window[:-1], window[-1]).score == pytest.approx(score, rel=1e-4)
