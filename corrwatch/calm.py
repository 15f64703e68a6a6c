"""What keeps a watch from being calm. The page, its API and the brief all judge by this."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from corrwatch.archive.alerts import Logged
from corrwatch.clock import DAY
from corrwatch.markets.presentation import Chart
from corrwatch.records import Score
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Watch
from corrwatch.view import Active

STALE_AFTER = 10 * DAY  # Longer than a weekly step, or any run of holidays.


def episodes_up(settings: Settings, notices: Iterable[Logged], now: int) -> Iterator[Active]:
    """The last notice of each episode that is up, raised or not. `notices` are a watch's, oldest first."""
    for name, last in {one.alert.name: one for one in notices if one.status != "retracted"}.items():
        if last.ended(now) is None and (severity := settings.severity(last.watch, last.alert)):
            yield Active(last, settings.catalogue[name], severity)


def stresses(
    watch: Watch, scores: Mapping[str, Score], told: Collection[str]
) -> Iterator[tuple[Chart, Score]]:
    """Scores past their thresholds with no grave alert, of those `told`, to say so, as after a long stay."""
    for name, chart in watch.kind.presentation.indicators.items():
        if name not in told and (score := scores.get(name)) and chart.is_past(score):
            yield chart, score


def switched_off(watch: Watch) -> list[str]:
    """A sentence for each of its market alerts that cannot fire."""
    return [f"{entry.name} is switched off." for entry in watch.kind.alerts if watch.severity(entry) is None]
