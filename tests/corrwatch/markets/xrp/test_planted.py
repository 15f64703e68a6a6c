from collections import Counter
from datetime import timedelta

import pytest

from benchmarks.xrp_alert import FIRST, armed_readings, outcomes
from connectors.simulator.xrp import simulate
from corrwatch.settings.loading import settings_from
from flows.markets import KINDS


@pytest.mark.parametrize(("weeks", "events"), [(16, 1), pytest.param(98, 3, marks=pytest.mark.slow)])
def test_each_break_up_raises_the_alert_and_names_its_wallets(weeks, events):
    readings, planted = armed_readings(
        settings_from(KINDS, xrp={"members": 3, "step_days": 7}, pool_processes=1), weeks, seed=0
    )
    counts = Counter(outcomes(readings, planted))
    assert len(planted) == events
    assert (counts["event missed"], counts["driver right"], counts["driver wrong"]) == (0, 5 * events, 0)
    for alert in (alert for reading in readings.values() for alert in reading.alerts):
        assert alert.value < alert.threshold
        assert alert.drivers[0].name in alert.summary


def test_a_simulated_day_depends_on_its_seed_and_not_on_the_last_day():
    def rows(weeks, seed):
        return simulate(FIRST, FIRST + timedelta(weeks=weeks), seed=seed).rows(FIRST + timedelta(3))

    assert rows(1, seed=0) == rows(60, seed=0) != rows(1, seed=1)
    assert simulate(FIRST, FIRST + timedelta(90)).planted == ()
