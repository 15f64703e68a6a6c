import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from msgspec import structs

from analytics.xrp.embedding import DeepWalk
from corrwatch.clock import DAY, to_day
from corrwatch.markets.xrp.alerts import DropRule
from corrwatch.markets.xrp.catalogue import RHO_DROP
from corrwatch.markets.xrp.metrics import CHARTS, THRESHOLD
from corrwatch.markets.xrp.monitor import XrpMonitor
from corrwatch.markets.xrp.provenance import Provenance
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.records import Reading, Record

SUNDAY = 3
WALLETS = tuple(f"r{number:02}" for number in range(12))
ARMED = [1.5] * 8


def judged(ratios, step_days=7, error=0.01, **settings):
    """A record for each day, with a ratio every `step_days` from a Sunday on. None is no reading."""
    rule, records = DropRule(XrpSettings(step_days=step_days, **settings)), []
    by_day = {SUNDAY + step_days * step: ratio for step, ratio in enumerate(ratios)}
    for day in range(SUNDAY, max(by_day) + 1):
        record = Record(day, (day + 1) * DAY, True, Reading(), (), Provenance("today's", False).pack())
        if ratio := by_day.get(day):
            arrays = {"ratio_error": np.array(error), "wallet_ratios": np.full(len(WALLETS), ratio)}
            reading = Reading({"rho_ratio": ratio, "missing_ledgers": 0})
            record = replace(record, reading=reading, names=WALLETS, arrays=record.arrays | arrays)
        records.append(rule.judged(record, records))
    return records


def week_of(time):
    return (time // DAY - 1 - SUNDAY) / 7


def notices(records):
    """The week of each notice, and of the one that opened its episode."""
    return [(week_of(one.time), week_of(one.episode)) for record in records for one in record.reading.alerts]


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        pytest.param([1.5] * 7 + [1.2], [], id="unarmed"),
        pytest.param([*ARMED, 1.2], [(8, 8)], id="armed"),
        pytest.param([*ARMED, 1.495], [], id="within the error"),
        pytest.param([*ARMED, 1.4, 1.361], [(8, 8)], id="a little worse"),
        pytest.param([*ARMED, 1.4, 1.38, 1.359], [(8, 8), (10, 8)], id="worse than the last told"),
        pytest.param([*ARMED, 1.48, 1.5, 1.3], [(8, 8), (10, 8)], id="a dip hides no fall"),
        pytest.param([*ARMED, 1.4, 1.5, 1.39], [(8, 8)], id="14 days on"),
        pytest.param([*ARMED, 1.4, 1.5, 1.5, 1.39], [(8, 8), (11, 11)], id="21 days on"),
        pytest.param([*ARMED, 1.4, None, 1.39], [(8, 8), (10, 10)], id="no reading for 10 days"),
        pytest.param([1.0] * 2 + [1.5] * 24 + [1.2], [], id="seen"),
        pytest.param([1.0] * 2 + [1.5] * 25 + [1.2], [(27, 27)], id="forgotten"),
    ],
)
def test_when_it_opens_and_escalates(ratios, expected):
    assert notices(judged(ratios)) == expected


@pytest.mark.parametrize(
    ("settings", "weeks"), [({}, 2), ({"alert_quiet_days": 28}, 4), ({"alert_quiet_days": 0}, 1)]
)
def test_it_clears_after_the_quiet_days_and_never_before_the_next_reading(settings, weeks):
    records = judged([*ARMED, 1.4] + [1.5] * 5, **settings)
    *_, last = (episode for record in records for episode in record.reading.episodes)
    assert (week_of(last.opened), week_of(last.ends)) == (8, 8 + weeks)


def test_a_daily_step_is_judged_against_the_sundays_alone():
    ratios = np.random.default_rng(0).normal(1.5, 0.05, 7 * 30 + 3).tolist()
    *_, last = records = judged(ratios, step_days=1)
    assert last.reading.scores[RHO_DROP].threshold == pytest.approx(
        np.quantile(ratios[::7][-26:], 0.05) - 0.01
    )
    armed = [day for day, record in enumerate(records) if THRESHOLD in record.reading.values]
    assert armed[0] == 7 * 7 + 1


@pytest.mark.parametrize("short", [0.1, 4e-4, 1e-6, 1e-13])
def test_the_sentence_tells_the_ratio_from_its_threshold(short):
    (notice,) = judged([*ARMED, 1.49 - short])[-1].reading.alerts
    ratio, threshold = map(float, re.findall(r"\d\.\d+", notice.summary))
    assert ratio < threshold == 1.49
    assert "Lower is worse" in notice.summary


def test_the_ratios_chart_has_its_threshold():
    (chart,) = (chart for chart in CHARTS if "rho_ratio" in chart.lines)
    values = judged([*ARMED, 1.4])[-1].reading.values
    assert [values[key] for key in chart.lines] == [1.4, pytest.approx(1.49)]


def stored(bench):
    return bench.archive.records.before(2**30, 1000)


def test_stored_records_can_be_judged_again_under_other_settings(bench):
    keen = {"alert_least_weeks": 1, "alert_quantile": 0.99, "alert_baseline_weeks": 3, "alert_quiet_days": 0}
    strict = {"alert_least_nodes": 72, "alert_escalation": 0.5}
    assert {*keen, *strict} == set(XrpSettings.judging)

    bench.add(bench.simulated(105))
    runs = []
    for settings in ({}, keen, strict):
        bench.configure(**settings)
        bench.measure()
        runs.append((bench.settings, stored(bench)))
    assert len({tuple(notices(records)) for _, records in runs}) > 1

    for (_, records), (settings, expected) in product(runs, repeat=2):
        monitor, again = XrpMonitor(settings, archive=None, pool_map=None), []
        for record in records:
            again.append(monitor.episodes(record, again))
        assert [record.reading for record in again] == [record.reading for record in expected]


def as_released(record):
    """0.1.0 noted neither a record's settings nor its ratio's error."""
    arrays = {
        name: array
        for name, array in record.arrays.items()
        if name not in ("settings", "as_before_upgrade", "ratio_error")
    }
    values = {key: value for key, value in record.reading.values.items() if key != THRESHOLD}
    return replace(record, reading=structs.replace(record.reading, values=values, episodes=()), arrays=arrays)


@pytest.mark.parametrize("released", [False, True], ids=["this version", "0.1.0"])
@pytest.mark.parametrize(
    ("change", "sundays"),
    [
        ({}, 4),
        ({"step_days": 1, "alert_quantile": 0.1}, 4),
        ({"rounds": 4}, 1),
        ({"regular_nodes": 40}, 1),
        ({"members": 3}, 1),
    ],
    ids=str,
)
def test_pruned_days_count_only_if_todays_settings_made_them(bench, released, change, sundays):
    bench.add(bench.simulated(63))
    bench.measure()
    for record in stored(bench) if released else ():
        bench.archive.records.put(as_released(record))
    frozen = to_day(bench.monday) + 55
    bench.archive.facts.delete(0, frozen - 36)

    bench.configure(**change)
    for _ in range(2):  # After a restart, the latest record no longer shows what 0.1.0 did.
        *_, last = bench.measure(range(frozen, frozen + 8))
        assert last.reading.needs[-1].have == sundays


@pytest.mark.parametrize(("rounds", "members_embedded"), [(10, 0), (3, 5 * 2)])
def test_vectors_of_the_release_serve_only_at_the_same_learning_rate(
    bench, monkeypatch, rounds, members_embedded
):
    bench.configure(rounds=rounds)
    bench.add(bench.simulated(35))
    with monkeypatch.context() as released:
        released.setattr(DeepWalk, "round_weight", 1)
        bench.measure()
    bench.measure()
    assert bench.jobs["Member"] == members_embedded


def test_a_pruned_archive_of_the_release_can_go_back_to_its_ten_rounds(bench, caplog):
    bench.configure(rounds=10)
    bench.add(bench.simulated(63))
    bench.measure()
    for record in stored(bench):
        bench.archive.records.put(as_released(record))
    bench.archive.facts.freeze_before(frozen := to_day(bench.monday) + 55)

    for rounds, sundays in (XrpSettings().rounds, 1), (10, 4):
        bench.configure(rounds=rounds)
        *_, last = bench.measure(range(frozen, frozen + 8))
        assert last.reading.needs[-1].have == sundays
    assert caplog.text.count("were made with rounds = 10") == 1


def test_a_released_record_can_be_judged_again(bench):
    bench.configure(alert_least_weeks=2, members=8)  # Two would give each error by chance.
    bench.add(bench.simulated(49))
    bench.measure()
    *earlier, last = stored(bench)
    again = DropRule(bench.settings).judged(as_released(last), list(map(as_released, earlier)))
    assert again.reading.values[THRESHOLD] == pytest.approx(last.reading.values[THRESHOLD], abs=0.03)
