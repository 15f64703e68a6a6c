"""One watch as it stands: what is wrong with it, since when, and where its scores are."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from corrwatch.adoption import advice
from corrwatch.archive.alerts import Logged
from corrwatch.calm import STALE_AFTER, episodes_up, stresses, switched_off
from corrwatch.clock import to_date
from corrwatch.markets.presentation import Chart
from corrwatch.notify.mutes import Mute
from corrwatch.page.context import book_stat
from corrwatch.page.history import ReadingHistory
from corrwatch.page.sparkline import Stroke, sparkline
from corrwatch.page.wording import Tone, gravest, gravity, moment, score_sentence, score_stat
from corrwatch.records import Need, Score
from corrwatch.settings.watches import Watch
from corrwatch.status import Readiness, State
from corrwatch.view import Active, Current, ServiceView
from corrwatch.visual.tables import Stat

_DAYS_BEHIND = 2


class Concern(StrEnum):
    """What a finding is about. Of two in the same tone, the earlier one here is told first."""

    BLIND = "blind"
    ALERT = "alert"
    STRESS = "stress"
    DATA = "check the data"
    BACKLOG = "catching up"


@dataclass(frozen=True)
class Finding:
    """One reason why a watch is not both calm and current."""

    concern: Concern
    tone: Tone
    text: str
    since: str = ""
    notice: Logged | None = None
    """The last notice of the alert that it is."""

    @property
    def rank(self) -> tuple[int, int]:
        return -gravity(self.tone), list(Concern).index(self.concern)

    @property
    def label(self) -> str:
        return f"{self.tone} alert" if self.concern is Concern.ALERT else self.concern


@dataclass(frozen=True)
class WatchCard:
    watch: Watch
    current: Current
    readiness: Readiness | None
    findings: Sequence[Finding]
    """The gravest first."""
    scores: Sequence[tuple[Stat, bool]]
    """Each charted alert's score, and whether that is past its threshold; then a book's volatility."""
    strokes: Sequence[Stroke]
    last_notice: Logged | None
    mutes: Sequence[Mute]

    @property
    def is_armed(self) -> bool:
        return self.readiness is not None and self.readiness.state not in (State.WARMING_UP, State.NO_DATA)

    @property
    def tone(self) -> Tone:
        return self.findings[0].tone if self.findings else "good" if self.is_armed else "waiting"

    @property
    def state(self) -> str:
        """In a word or two."""
        if self.findings:
            return self.findings[0].label
        if self.readiness is None:
            return "starting"
        return "calm" if self.readiness.state is State.WATCHING else self.readiness.state

    @property
    def lacks(self) -> list[Need]:
        return [need for need in self.current.needs if not need.met]

    def has(self, concern: Concern) -> bool:
        return any(finding.concern == concern for finding in self.findings)


def watch_card(
    view: ServiceView, watch: Watch, history: ReadingHistory, active: Sequence[Active]
) -> WatchCard:
    """`history` need not reach further back than the sparkline does."""
    current, info = view.current(watch), watch.kind.presentation
    alerts = [*map(alert_finding, alerts_up(view, watch, history.notices, active))]
    findings = [
        *_blindness(view, watch, alerts),
        *_standing(view, watch, current, history, alerts),
        *_doubts(view, watch, current),
    ]
    findings.sort(key=lambda one: one.rank)
    scored = [
        (chart, score) for name, chart in info.indicators.items() if (score := current.scores.get(name))
    ]
    scores = [(_current_stat(chart, score, current), chart.is_past(score)) for chart, score in scored]
    if current.latest and (book := book_stat(current.latest.reading)):
        scores.append((book, False))
    return WatchCard(
        watch,
        current,
        view.watches[watch.name].readiness,
        findings,
        scores,
        strokes=sparkline(info.main_chart, history),
        last_notice=next((one for one in reversed(history.notices) if one.status != "retracted"), None),
        mutes=[mute for mute in view.mutes() if mute.watch == watch.name],
    )


def _current_stat(chart: Chart, score: Score, current: Current) -> Stat:
    """A score that moves between closes says so, since the daily reading has another figure by its name."""
    daily = current.latest.reading.values.get(chart.headline) if current.latest else None
    return score_stat(chart if daily == score.value else replace(chart, title=f"{chart.title} now"), score)


def event_time(view: ServiceView, watch: str) -> int:
    """The present, by which a watch's episodes end. In a replay it follows the data."""
    if not view.replay or watch not in view.watches:
        return time.time_ns()
    newest = view.archive.watch(watch).records.newest(1)
    watermark = view.markets[view.settings.watches[watch].market.name].watermark
    return max(watermark, newest[0].until if newest else 0)


def alert_finding(active: Active) -> Finding:
    logged, entry = active.logged, active.entry
    concern = Concern.DATA if entry.operational else Concern.ALERT
    if entry.name == "watch_blind":
        concern = Concern.BLIND
    return Finding(concern, active.severity, entry.title, moment(logged.episode or logged.alert.time), logged)


def alerts_up(
    view: ServiceView, watch: Watch, notices: Sequence[Logged], active: Sequence[Active]
) -> list[Active]:
    """With the episodes that opened in loaded history. Those paged nobody, and are no calm."""
    raised = [one for one in active if one.concerns(watch)]
    told = {one.entry.name for one in raised}
    unraised = (
        one
        for one in episodes_up(view.settings, notices, event_time(view, watch.name))
        if one.logged.raised_at is None  # Cached notices can be behind a clearing.
    )
    return [*raised, *(one for one in unraised if one.entry.name not in told)]


def _blindness(view: ServiceView, watch: Watch, alerts: Sequence[Finding]) -> Iterator[Finding]:
    """The alerts, with the present cause in place of the one that `watch_blind` opened with."""
    readiness = view.watches[watch.name].readiness
    if not readiness or readiness.state is not State.BLIND:
        yield from alerts
        return
    yield from (one for one in alerts if one.concern is not Concern.BLIND)
    told = next((one for one in alerts if one.concern is Concern.BLIND), Finding(Concern.BLIND, "info", ""))
    tone = gravest([told.tone, "warning"])
    yield Finding(Concern.BLIND, tone, f"It could not raise an alert now. {readiness.cause}", told.since)


def _standing(
    view: ServiceView, watch: Watch, current: Current, history: ReadingHistory, alerts: Sequence[Finding]
) -> Iterator[Finding]:
    told = {one.notice.alert.name for one in alerts if one.notice and one.tone != "info"}
    for chart, score in stresses(watch, current.scores, told):
        whole = history
        if history.past[chart.alert].all():
            whole = ReadingHistory.read(view.archive_of(watch), watch, history.version)
        text, since = score_sentence(chart, score), whole.past_since(chart.alert)
        yield Finding(Concern.STRESS, "warning", text, "" if since is None else str(to_date(since)))


def _doubts(view: ServiceView, watch: Watch, current: Current) -> Iterator[Finding]:
    """What weakens a watch's silence before it is blind, or while it is not armed."""
    status, market = view.watches[watch.name], view.markets[watch.market.name]
    doubt = partial(Finding, Concern.DATA, "warning")
    if not status.readiness or status.readiness.state is not State.BLIND:
        if status.failure:
            yield doubt("Measuring fails; the service's log says why.")
        elif market.trouble or market.lag is None:
            remedy = "" if market.broker_up else " Start it, or set CORRWATCH_KAFKA__BROKERS."
            yield doubt((market.trouble or "The broker does not answer.") + remedy)
        if (waiting := status.waiting_periods()) >= _DAYS_BEHIND:
            yield Finding(Concern.BACKLOG, "waiting", f"{waiting:,} days are still to be measured.")
        elif current.latest and not view.replay and time.time_ns() - current.latest.until > STALE_AFTER:
            yield doubt(f"The newest reading is of {to_date(current.latest.day)}.")
    yield from map(doubt, (*switched_off(watch), *advice(view.archive, watch)))
