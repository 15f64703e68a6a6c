"""Random sequences of faults, each held at every step to an undisturbed run of the same scene."""

from functools import cache, partial
from itertools import count

import pytest

from analytics.fx.cleaning import _spans
from corrwatch.status import Readiness, State
from tests.faults.model.model import Model
from tests.faults.model.promises import Broken, due, market_alerts
from tests.faults.model.real import Real
from tests.faults.model.scenes import INSTRUMENTS, MARKETS, SCENES, at
from tests.faults.model.sequences import Fault

SEQUENCES, QUICK_SEQUENCES, QUICK_SCENES = 200, 12, 2


def quick_if(quick, value, **options):
    return pytest.param(value, marks=() if quick else pytest.mark.slow, **options)


def scene_of(seed):
    return SCENES[seed % len(SCENES)]


QUICK_SEEDS = [seed for seed in range(SEQUENCES) if scene_of(seed) in SCENES[:QUICK_SCENES]][:QUICK_SEQUENCES]


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    return cache(lambda scene: Model(scene, tmp_path_factory.mktemp("model")))


@pytest.mark.parametrize(
    "scene", [quick_if(one in SCENES[:QUICK_SCENES], one, id=one.name) for one in SCENES]
)
def test_an_undisturbed_run_raises_what_a_backfill_finds_and_no_operational_alert(model_of, scene):
    model, raised = model_of(scene), set()
    for market in MARKETS:
        last, (alerts, records) = model.undisturbed[market][-1], model.backfilled[market]
        assert last.records == records
        assert [one.alert for one in last.alerts] == [one.alert for one in market_alerts(alerts)]
        live = [one for one in last.alerts if due(one) > scene.start]
        assert {one.status for one in live} <= {"raised"}
        raised |= {(one.alert.name, one.alert.time) for one in live}
    assert not scene.shock or ("fx_volatility_shock", at(scene.shock)) in raised
    assert scene.crash == ("equity_turbulence" in dict(raised))


@pytest.mark.parametrize("seed", [quick_if(seed in QUICK_SEEDS, seed) for seed in range(SEQUENCES)])
def test_a_random_sequence_keeps_every_promise(model_of, seed):
    model = model_of(scene_of(seed))
    model.check(model.faults(seed), seed)


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kind", ["dead broker", "restart", "recreated"])
def test_so_does_the_command_on_three_real_brokers(model_of, three_brokers, kind):
    """The first sequence with this fault. A real broker cannot be told when to compact."""
    for seed in count():
        model = model_of(scene_of(seed))
        kinds = {fault.kind for fault in model.faults(seed)}
        if kind in kinds and "compacted" not in kinds:
            break
    model.check(model.faults(seed), seed, partial(Real, three_brokers))


@pytest.mark.parametrize(
    ("part", "broken", "fault", "complaint"),
    [
        (
            "flows.service.readiness.ReadinessCheck.at",
            lambda *_: Readiness(State.WATCHING),
            ("late", "15 22:20", "16 00:35", 1),
            "nothing warned",
        ),
        (
            "connectors.kafka.compaction.Gaps.losses",
            lambda *_: [],
            ("compacted", "15 23:50", "16 00:25", 0),
            "is still unknown",
        ),
        (
            "analytics.fx.cleaning._spans",
            lambda *given: (1 / (found := _spans(*given))[0], found[1]),
            ("dropping", "15 20:00", "15 23:35", 0),
            "false alarm",
        ),
        (
            "connectors.kafka.reader.TopicReader._resume",
            lambda reader, partition, extent: extent.high,
            ("kill", "15 20:10", "15 20:25", 0),
            "readings differ",
        ),
    ],
    ids=["no readiness check", "compaction is not counted", "gaps are scaled up", "a start skips rows"],
)
def test_a_broken_service_is_found_out(model_of, monkeypatch, part, broken, fault, complaint):
    model, (kind, first, last, variant) = model_of(SCENES[0]), fault
    steps = range(model.times.index(at(first)), model.times.index(at(last)))
    faults = [Fault(kind, steps, "fx", INSTRUMENTS["fx"], variant, mended=len(model.times) - 2)]
    model.check(faults)
    monkeypatch.setattr(part, broken)
    with pytest.raises(Broken, match=complaint):
        model.check(faults)
