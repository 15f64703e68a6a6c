"""A watch's history under other settings, by its monitor's own code and with no change to the archive.

score   the stored records, if they are current and only thresholds and episodes differ; or else the kind's
        measuring flow, from the archive's facts into a scratch archive
judge   each record through the monitor's last step, `episodes`, once for each combination of settings
"""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from connectors.errors import InputError
from corrwatch.adoption import is_outdated
from corrwatch.archive import Archive, WatchArchive
from corrwatch.archive.facts import FIRST_DAY
from corrwatch.backtest.budget import USUAL_TRIES, within_budget
from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.grid import Combination, by_scores, same_scores
from corrwatch.backtest.scratch import ScratchArchive
from corrwatch.backtest.trials import ScoredHistory, Trial
from corrwatch.clock import DAY, to_date
from corrwatch.markets.stored import finished_days
from corrwatch.records import Record
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Watch
from corrwatch.status import MarketStatus
from flows import backfill
from flows.engine import Stopped
from flows.markets import method_of

log = logging.getLogger(__name__)

Progress = Callable[[str, Callable[[], float]], AbstractContextManager[object]]
"""Shows a title and the fraction that is done."""


class Backtest:
    """One watch's finished days. Those before the first of `days` only warm it up."""

    def __init__(
        self,
        watch: Watch,
        archive: Archive,
        settings: Settings,
        days: tuple[int, int],
        events: Sequence[ListedEvent],
        stop: threading.Event,
        progress: Progress,
    ) -> None:
        self._watch, self._archive, self._settings = watch, archive, settings
        self._events, self._stop, self._progress = events, stop, progress
        market = watch.market.name
        archive.market(market).check_kind(watch.kind.name)
        self._stored = archive.watch(watch.name, market)
        self._first_day, self._days = days[0], finished_days(self._stored, last=days[1])
        if not self._days or self._days[-1] < self._first_day:
            raise InputError(
                f"The archive has no finished day of {market} to try. Load history with `corrwatch backfill "
                f"{market}`, or widen the dates."
            )
        self._held, self._judged = ExitStack(), 0

    def of_grid(self, grid: Sequence[Combination]) -> list[Trial]:
        """Each alert under each combination, in the grid's order."""
        trials: list[Trial] = []
        for group in by_scores(grid):
            history = self._history(group[0].watch)
            with self._judging(len(group) * len(history.records)):
                trials += (trial for one in group for trial in history.trials(one))
        place = {id(one): index for index, one in enumerate(grid)}
        return sorted(trials, key=lambda trial: place[id(trial.combination)])

    def within(self, budget: float, given: Combination) -> list[Trial]:
        """Each alert under the quantiles that keep to so many notices a year."""
        history = self._history(given.watch)
        with self._judging(USUAL_TRIES * len(history.records)):
            return history.trials(within_budget(budget, given, history.outcomes))

    def _history(self, watch: Watch) -> ScoredHistory:
        source, end = self._stored, self._days[-1] + 1
        usable = same_scores(watch, self._watch) and self._is_current()
        records = source.records.before(end, count=-1) if usable else []
        if not (usable and self._is_current()):  # A running service may have begun a correction meanwhile.
            source = self._measured(watch)
            records = source.records.before(end, count=-1)
        # Pruned days can keep records that another method made.
        sound_from = source.memos.get("old_method_before", FIRST_DAY)
        period = max(self._first_day, sound_from) * DAY, end * DAY
        return ScoredHistory(watch, records, partial(self._judge, source, sound_from), period, self._events)

    def _judge(
        self, source: WatchArchive, first_day: int, watch: Watch, records: Sequence[Record]
    ) -> Sequence[Record]:
        monitor = method_of(watch.kind).monitor(watch.settings, source, map)
        memory = monitor.memory
        judged: list[Record] = []
        window: list[Record] = []
        for record in records:
            if self._stop.is_set():
                raise Stopped
            judged.append(monitor.episodes(record, window) if record.day >= first_day else record)
            window.append(judged[-1])
            del window[:-memory]
            self._judged += 1
        return judged

    def _judging(self, records: int) -> AbstractContextManager[object]:
        self._judged = 0
        return self._progress("Judging", lambda: min(self._judged / records, 1))

    def _is_current(self) -> bool:
        """Whether each day has its record, made under the watch's settings but for those that only judge."""
        own, stored = self._watch.settings, self._archive.stored_watches().get(self._watch.name)
        if stored is None or self._stored.worklist.waiting(last=self._days[-1], limit=1):
            return False
        as_measured = {
            name: stored.settings[name]
            for name in own.judging
            if name in stored.settings and not isinstance(getattr(own, name), Path)
        }
        return not is_outdated(
            self._stored, replace(self._watch, settings=own.model_copy(update=as_measured))
        )

    def _measured(self, watch: Watch) -> WatchArchive:
        """The watch in the scratch archive, where nothing is pruned or raised."""
        market = replace(watch.market, settings=watch.market.settings.changed({"keep_facts_days": None}))
        silent = replace(watch, severities=dict.fromkeys(self._settings.catalogue, "off"))
        alone = self._settings.model_copy(update={"watches": {watch.name: silent}})
        measured, status = self._scratch.watch(watch.name, market.name), MarketStatus()
        with self._scratch.transaction():
            measured.register("{}")
            for day in self._days:
                self._scratch.market(market.name).mark_changed(day, 0)
        with self._progress("Measuring", status.fraction_measured):
            backfill.measure(market, self._scratch, alone, status, self._stop)
        return measured

    @cached_property
    def _scratch(self) -> ScratchArchive:
        """One serves all settings, so that they share the embeddings and models that they have in common."""
        if self._stored.facts.frozen_before() > FIRST_DAY:
            log.warning(
                "keep_facts_days prunes this archive, so settings that need new scores start from %s",
                to_date(self._days[0]),
            )
        folder = self._held.enter_context(TemporaryDirectory(prefix="corrwatch-backtest-"))
        return self._held.enter_context(ScratchArchive(folder, self._stored))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
