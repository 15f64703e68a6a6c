"""The morning note: what is up and since when, each watch in brief, the books' risk, and any trouble."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from corrwatch.adoption import advice, is_outdated
from corrwatch.alerts.catalogue import SERVICE, SEVERITIES, Severity
from corrwatch.archive import Archive
from corrwatch.archive.alerts import Logged
from corrwatch.archive.records import Dated
from corrwatch.calm import STALE_AFTER, episodes_up, stresses, switched_off
from corrwatch.clock import DAY, to_date, to_datetime
from corrwatch.context import Aftermath, Standing, aftermaths, standings
from corrwatch.diagnosis import stored_readiness
from corrwatch.markets.book import risk_sentence, without_risk
from corrwatch.markets.due import last_close
from corrwatch.notify.messages import one_line
from corrwatch.page.wording import score_sentence
from corrwatch.records import Score
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Watch
from corrwatch.status import Readiness, State
from corrwatch.view import recent_scores

_MOST_NOTES = 2
_MARKUP = re.compile(r"[\\`*~\[\]<|]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class UpAlert:
    """An episode that is up, with its last notice."""

    watch: str
    alert: str
    title: str
    severity: Severity
    since: str
    escalated: str | None
    summary: str


@dataclass(frozen=True)
class WatchBrief:
    watch: str
    date: dt.date | None
    """That of its latest reading."""
    state: str | None
    """Its kind's numbered state in words, if it has one."""
    stress: Sequence[str]
    """Its scores that are past their thresholds with no warning or critical alert to say so."""
    blind: bool
    standings: Sequence[Standing]
    aftermaths: Sequence[Aftermath]
    """Only while an alert is up."""
    risk: str | None
    troubles: Sequence[str]


@dataclass(frozen=True)
class Brief:
    date: dt.date
    simulated: bool
    alerts: Sequence[UpAlert]
    """The gravest first."""
    watches: Sequence[WatchBrief]
    troubles: Sequence[str]
    """Those of no single watch."""

    @property
    def title(self) -> str:
        return f"corrwatch brief, {self.date:%A %Y-%m-%d}" + (" (simulated data)" if self.simulated else "")

    @property
    def verdict(self) -> str:
        grave = [one for one in self.alerts if one.severity != "info"]
        troubled = self.troubles or any(watch.troubles for watch in self.watches)
        alarmed = dict.fromkeys(one.watch for one in grave)
        if grave:
            names = ", ".join(alarmed)
            text = f"{'One alert is' if len(grave) == 1 else f'{len(grave)} alerts are'} up, for {names}."
        else:
            text = "No warning or critical alert is up." if self.alerts else "No alert is up."
        if stressed := [one.watch for one in self.watches if one.stress and one.watch not in alarmed]:
            text += f" In stress: {', '.join(stressed)}."
        if blind := [one.watch for one in self.watches if one.blind]:
            text += f" Blind: {', '.join(blind)}."
        return text + (" Read the remarks on the data before you rely on this." if troubled else "")


def brief_of(
    archive: Archive, settings: Settings, watches: Sequence[Watch], now: int, day: int | None
) -> Brief:
    """As things stand `now`, or as they stood at the end of a `day`."""
    moment = now if day is None else min((day + 1) * DAY, now)
    last_day = moment // DAY if day is None else day
    watches = [one for one in watches if not _is_unused(archive, one)] or watches
    up = [
        one
        for watch in watches
        for one in _alerts_up(archive, settings, watch, last_day, moment, day is None)
    ]
    up.sort(key=lambda one: (-SEVERITIES.index(one.severity), one.watch, one.alert))
    briefs = [_watch_brief(archive, one, last_day, moment, day is None, up) for one in watches]
    troubles = list(_service_troubles(archive, settings, watches)) if day is None else []
    return Brief(to_date(last_day), archive.demo_plan() is not None, up, briefs, troubles)


def markdown(brief: Brief) -> str:
    """The note without its title. Names and sentences stay text."""
    sections = {
        "Alerts": [*_alert_lines(brief.alerts)],
        "Watches": [_watch_line(one, brief.date) for one in brief.watches],
        "Risk": [f"**{_text(one.watch)}**: {_text(one.risk)}" for one in brief.watches if one.risk],
        "Data": [*map(_text, brief.troubles)]
        + [
            f"**{_text(one.watch)}**: {_text(' '.join(one.troubles))}"
            for one in brief.watches
            if one.troubles
        ],
    }
    parts = [f"**{_text(brief.verdict)}**"]
    for heading, lines in sections.items():
        parts += [f"## {heading}", "\n".join(f"- {line}" for line in lines)] if lines else []
    return "\n\n".join(parts) + "\n"


def _is_unused(archive: Archive, watch: Watch) -> bool:
    """A market that comes with corrwatch and was never connected. One that the user added is missed."""
    return watch.name == watch.kind.name and not archive.market(watch.market.name).facts.newest_day()


def _alerts_up(
    archive: Archive, settings: Settings, watch: Watch, day: int, moment: int, live: bool
) -> Iterator[UpAlert]:
    notices = archive.watch(watch.name).alerts.between(last=day)
    if not live:  # What is still raised now says nothing of an earlier day.
        notices = [one._replace(raised_at=None) for one in notices]
    for up in episodes_up(settings, notices, moment):
        last, entry = up.logged, up.entry
        opening = (one for one in notices if (one.alert.name, one.alert.time) == (entry.name, last.episode))
        since, latest = (_when(one, intraday=entry.intraday) for one in (next(opening, last), last))
        escalated = latest if last.escalates else None
        # The book's risk has a section of its own, with the latest figures.
        summary = without_risk(last.alert.summary)
        yield UpAlert(watch.name, entry.name, entry.title, up.severity, since, escalated, summary)


def _when(logged: Logged, *, intraday: bool) -> str:
    if intraday or logged.day is None:
        return f"{to_datetime(logged.alert.time):%Y-%m-%d %H:%M} UTC"
    return str(to_date(logged.day))


def _watch_brief(
    archive: Archive, watch: Watch, day: int, moment: int, live: bool, up: Sequence[UpAlert]
) -> WatchBrief:
    stored, presentation = archive.watch(watch.name, watch.market.name), watch.kind.presentation
    latest = stored.records.latest(day)
    readiness = stored_readiness(archive, watch) if live else None
    blind = readiness is not None and readiness.state is State.BLIND
    troubles = list(_troubles(archive, watch, latest, moment, readiness))
    if latest is None:
        return WatchBrief(watch.name, None, None, (), blind, (), (), None, troubles)
    readings = stored.records.values(last=latest.day)
    scores = recent_scores(stored) if live else latest.reading.scores
    told = {one.alert for one in up if one.watch == watch.name and one.severity != "info"}
    opened = watch.kind.view_day(stored, watch.settings, latest.day) if told else None
    return WatchBrief(
        watch.name,
        to_date(latest.day),
        next(_states(watch, scores), None),
        [score_sentence(*stress) for stress in stresses(watch, scores, told)],
        blind,
        [one for one in standings(presentation, readings, latest.day) if one.key != "portfolio_volatility"],
        aftermaths(readings, latest.day, (one for one, _ in opened.similar)) if opened else (),
        risk_sentence(latest.reading),
        troubles,
    )


def _states(watch: Watch, scores: Mapping[str, Score]) -> Iterator[str]:
    for name, chart in watch.kind.presentation.indicators.items():
        if chart.states and (score := scores.get(name)) and score.threshold:
            yield score_sentence(chart, score)


def _troubles(
    archive: Archive, watch: Watch, latest: Dated | None, moment: int, readiness: Readiness | None
) -> Iterator[str]:
    stored, schedule = archive.watch(watch.name, watch.market.name), watch.schedule()
    if readiness and readiness.state is State.BLIND:
        yield f"It could not raise an alert now. {readiness.cause}"
    if latest is None:
        yield "It has no reading yet."
    # A running service knows best whether a reading that is a little late is trouble.
    elif (not readiness or moment - latest.until > STALE_AFTER) and latest.day < (
        due := last_close(schedule, stored, moment).period.day
    ):
        yield f"Its latest reading is of {to_date(latest.day)}, and one for {to_date(due)} was due."
    if latest:
        armed = {name for name, score in latest.reading.scores.items() if score.threshold is not None}
        if cold := sorted({need.goal for need in latest.reading.needs if not need.met} - armed - {"reading"}):
            yield f"Not armed: {', '.join(cold)}."
        yield from latest.reading.notes[:_MOST_NOTES]
    yield from switched_off(watch)
    if is_outdated(stored, watch):
        yield "Its readings were computed under other settings."
    yield from advice(archive, watch)


def _service_troubles(archive: Archive, settings: Settings, watches: Sequence[Watch]) -> Iterator[str]:
    unwatched = [watch.name for watch in watches if not stored_readiness(archive, watch)]
    if len(unwatched) == len(watches):
        yield "No service is running, so nothing is being watched."
        return
    if unwatched:
        yield f"The service that is running does not watch {', '.join(unwatched)}."
    concerned = {SERVICE, *(name for watch in watches for name in (watch.name, watch.market.name))}
    for logged in archive.alerts.up():
        operational = settings.catalogue[logged.alert.name].operational
        if operational and logged.watch in concerned and logged.alert.name not in ("watch_blind", "test"):
            yield f"Since {_when(logged, intraday=True)}: {logged.alert.summary}"


def _alert_lines(alerts: Sequence[UpAlert]) -> Iterator[str]:
    """Those that are only for information share a line."""
    for alert in alerts:
        if alert.severity != "info":
            when = f"opened {alert.since}" + (f", escalated {alert.escalated}" if alert.escalated else "")
            what = f"{alert.title} ({alert.severity}), {when}. {alert.summary}"
            yield f"**{_text(alert.watch)}**: {_text(what)}"
    minor = sorted((one for one in alerts if one.severity == "info"), key=lambda one: one.title)
    for title, group in groupby(minor, lambda one: one.title):
        yield _text(
            f"For information: {title}, in {', '.join(f'{one.watch} ({one.since})' for one in group)}."
        )


def _watch_line(watch: WatchBrief, today: dt.date) -> str:
    parts = dict.fromkeys([watch.state, *watch.stress, *(one.sentence for one in watch.standings)])
    said = "; ".join(filter(None, parts)) or "no reading"
    dated = f" on {watch.date}" if watch.date not in (None, today) else ""
    line = f"**{_text(watch.watch)}**{dated}: {_text(said)}."
    return line + "".join(f" {one.sentence}" for one in watch.aftermaths[-1:])


def _text(text: str) -> str:
    r"""Text within a line. Only what could mark it up is escaped, so that the note also reads well as it is.

    >>> print(_text("my_book -1.5% (S&P): <b> *x* _y_ [z](u) &lt;"))
    my_book -1.5% (S&P): \<b> \*x\* \_y\_ \[z\](u) \&lt;
    """
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
