"""Rates, catches and the volatility rule, against answers worked out by hand or by brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrwatch.alerts.episodes import EpisodeRule, Observation, Story, follow
from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.kind import CatchWindow, PlainScores
from corrwatch.backtest.outcome import Outcome, armed_time
from corrwatch.backtest.spans import Spans
from corrwatch.backtest.volatility import VolatilityRule
from corrwatch.clock import DAY, HOUR
from corrwatch.records import Reading, Record, Score

RULE = EpisodeRule("wind", 12 * HOUR, is_worse=lambda value, told: value >= 1.5 * told)
COUNTED = EpisodeRule("wind", 30, counted=True, is_worse=RULE.is_worse)

spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=5)


def followed(rule, times, values, level):
    seen = zip(times, values, strict=True)
    return follow(rule, None, (Observation(t, v, level, v > level, lambda: Story("")) for t, v in seen))


@given(spans, spans, st.integers(0, 30), st.integers(0, 9))
def test_spans_behave_as_sets_of_moments(some, others, start, length):
    ours, theirs = ({at for span in each for at in range(*span)} for each in (some, others))
    assert Spans(some).length == len(ours)
    assert Spans(some).within(Spans(others)).length == len(ours & theirs)
    assert Spans(some).reaches(start) == (start - 1 in ours)
    found = ours & set(range(start, start + length + 1))
    assert Spans(some).first(start, start + length) == min(found, default=None)


def test_armed_time_has_the_weekends_but_not_the_warm_up_or_a_long_gap():
    thresholds = {0: None, 1: None, 2: 3.0, 3: 3.0, 6: 3.0, 40: 3.0, 41: 3.0}
    records = [
        Record(day, (day + 1) * DAY, True, Reading(scores={"wind": Score(1.0, threshold)}))
        for day, threshold in thresholds.items()
    ]
    assert list(armed_time("wind", records)) == [(2 * DAY, 7 * DAY), (40 * DAY, 42 * DAY)]
    assert armed_time("rain", records).length == 0


def test_rates_and_catches():
    # Up from hour 100 to 118, with an escalation at 106, and from hour 500 to 512.
    history = followed(RULE, [100 * HOUR, 106 * HOUR, 500 * HOUR], [4, 7, 4], 3)
    hours = {"unarmed": 5, "late": 97, "escalated": 104, "still up": 118, "missed": 120, "early": 500.5}
    events = {
        ListedEvent(time, False, name): CatchWindow(time - HOUR, time, time + 12 * HOUR)
        for name, hour in hours.items()
        for time in [int(hour * HOUR)]
    }
    outcome = Outcome.of(Spans([(10 * HOUR, (10 + 4383) * HOUR)]), *history, events)

    assert outcome.notices_per_year == pytest.approx(6)
    assert outcome.share_up == pytest.approx(30 / 4383)
    assert {catch.event.title: catch[1:] for catch in outcome.catches} == {
        "late": (3 * HOUR, 3 * HOUR),
        "escalated": (0, 2 * HOUR),
        "still up": (0, None),
        "missed": (None, None),
        "early": (0, 0),
    }


def test_an_alert_that_was_never_armed_has_no_rate():
    outcome = Outcome.of(Spans([]), [], [], {})
    assert (outcome.notices_per_year, outcome.share_up, outcome.median_delay) == (None, None, None)


@pytest.mark.parametrize("rule", [RULE, COUNTED], ids=["timed", "counted"])
@pytest.mark.parametrize("level", [5.0, 7.0, 10.0])
def test_the_volatility_rule_matches_a_rate_with_the_episodes_of_every_step(rule, level):
    random, times = np.random.default_rng(1), np.arange(1, 9000) * HOUR
    theirs, ours = np.abs(random.standard_t(4, (2, len(times))))
    armed = Spans([(30 * DAY, 375 * DAY)])
    alert = Outcome.of(armed, *followed(rule, times.tolist(), theirs, level), {})

    plain = VolatilityRule(PlainScores(times, ours)).beside(alert, rule, {})
    assert abs(len(plain.notices) - len(alert.notices)) <= 1
    later = times > 30 * DAY
    whole = followed(rule, times[later].tolist(), ours[later], plain.notices[0].threshold)
    assert plain.notices == whole[0]
    assert list(plain.up) == list(Outcome.of(armed, *whole, {}).up)
