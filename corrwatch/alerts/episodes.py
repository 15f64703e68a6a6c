"""Episodes, for every alert: when one opens, escalates and clears.

An episode is a function of the observations alone. Each record carries its episodes on to the next day, so
a restart changes none of them, and a correction mends them as it mends a reading.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from corrwatch.clock import DAY
from corrwatch.records import Alert, Driver, Episode, Record

LONGEST_UNOBSERVED = 10 * DAY
"""An episode ends after this long without an observation."""


class Story(NamedTuple):
    """What a notice says."""

    summary: str
    drivers: tuple[Driver, ...] = ()
    news: str | None = None


class Observation(NamedTuple):
    """An alert's score at one time, against its threshold."""

    time: int
    value: float
    threshold: float
    past: bool
    """Whether the score is past the threshold, which opens an episode or keeps one up."""
    story: Callable[[], Story]
    """Called only for a notice."""
    may_open: bool = True
    leader: str | None = None
    """The first driver, if a change of it escalates."""
    steps: int = 1
    """How many steps of a counted clearing time have gone by since the observation before."""


@dataclass(frozen=True)
class EpisodeRule:
    """How one alert's episodes clear and escalate."""

    alert: str
    clears_after: int
    """How long the score must stay short of the threshold: in ns of event time, or in steps if `counted`."""
    counted: bool = False
    is_worse: Callable[[float, float], bool] = lambda value, told: False
    """Whether a score is so much worse than the one last told that it escalates."""
    settles_for: int = 0
    """For so many ns after a notice, a higher score counts as told by it."""
    provisional: bool = False
    """Its observations cannot be replayed, so nothing retracts its notices."""


def with_episodes(
    record: Record, before: Record | None, observed: Mapping[EpisodeRule, Iterable[Observation]]
) -> Record:
    """A record with the notices and episodes that follow from its day's observations, each in time order.

    `before` is the last closed record. Every rule must be given every day, with no observations if it has
    none. Whatever notices and episodes the record had are replaced.
    """
    carried = [one for one in before.reading.episodes if one.ends > before.until] if before else []
    notices: list[Alert] = []
    episodes: list[Episode] = []
    for rule, observations in observed.items():
        up = next((one for one in carried if one.alert == rule.alert), None)
        told, followed = follow(rule, up, observations)
        notices += told
        episodes += followed
    notices.sort(key=lambda notice: notice.time)
    return replace(
        record, reading=structs.replace(record.reading, alerts=tuple(notices), episodes=tuple(episodes))
    )


def follow(
    rule: EpisodeRule, up: Episode | None, observations: Iterable[Observation]
) -> tuple[Sequence[Alert], Sequence[Episode]]:
    """The notices that these observations give after the episode `up`, and each episode as they leave it.

    >>> rule = EpisodeRule("wind", clears_after=2, counted=True, is_worse=lambda new, told: new >= 1.5 * told)
    >>> scores = enumerate([1, 4, 5, 1, 6, 1, 1, 4])
    >>> seen = [Observation(time, score, 3, score > 3, lambda: Story("")) for time, score in scores]
    >>> notices, episodes = follow(rule, None, seen)
    >>> [(notice.time, notice.episode) for notice in notices], episodes[0].ends
    ([(1, 1), (4, 1), (7, 7)], 6)
    """
    notices: list[Alert] = []
    over: list[Episode] = []
    for seen in observations:
        if up and seen.time > up.ends:
            over.append(up)
            up = None
        if up:
            up = _escalated(rule, up, seen) if seen.past else up
        elif seen.past and seen.may_open:
            up = Episode(rule.alert, seen.time, seen.time, seen.value, seen.leader, seen.time, 0, seen.time)
        else:
            continue
        up = _prolonged(rule, up, seen)
        if up.told_at == seen.time and not (notices and notices[-1].time == seen.time):
            story = seen.story()
            described = rule.alert, seen.time, seen.value, seen.threshold, *story
            notices.append(Alert(*described, up.opened, rule.provisional))
    return notices, [*over, up] if up else over


def _escalated(rule: EpisodeRule, up: Episode, seen: Observation) -> Episode:
    """The leader can change once in an episode, and is then no longer followed."""
    if up.leader and seen.leader and seen.leader != up.leader:
        return structs.replace(up, told_at=seen.time, told=seen.value, leader=None)
    if seen.time - up.told_at <= rule.settles_for:
        return structs.replace(up, told=max(up.told, seen.value))
    if rule.is_worse(seen.value, up.told):
        return structs.replace(up, told_at=seen.time, told=seen.value)
    return up


def _prolonged(rule: EpisodeRule, up: Episode, seen: Observation) -> Episode:
    last_past, calm_steps = (seen.time, 0) if seen.past else (up.last_past, up.calm_steps + seen.steps)
    ends = seen.time + LONGEST_UNOBSERVED
    if not rule.counted:
        ends = min(ends, last_past + rule.clears_after)
    elif calm_steps >= rule.clears_after:
        ends = seen.time
    return structs.replace(up, last_past=last_past, calm_steps=calm_steps, ends=ends)
