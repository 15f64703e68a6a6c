"""Times and scores in the words that every part of the page uses."""

from collections.abc import Iterable
from itertools import count
from typing import Literal, get_args

from corrwatch.alerts.catalogue import Severity
from corrwatch.clock import DAY, to_date, to_datetime
from corrwatch.markets.presentation import Chart
from corrwatch.records import Score
from corrwatch.visual.tables import Stat, display

Tone = Literal["good", "waiting", Severity]
"""The colour that something is said in, from the mildest to the gravest."""


def gravity(tone: Tone) -> int:
    return get_args(Tone).index(tone)


def gravest(tones: Iterable[Tone]) -> Tone:
    return max(tones, key=gravity, default="waiting")


def moment(time: int) -> str:
    """The end of a bar or a day. Midnight belongs to the day that it ends, where its reading is found.

    >>> moment(17326 * DAY), moment(17326 * DAY + DAY // 2)
    ('2017-06-08 24:00', '2017-06-09 12:00')
    """
    return display(to_datetime(time)) if time % DAY else f"{to_date(time // DAY - 1)} 24:00"


def score_stat(chart: Chart, score: Score) -> Stat:
    """An alert's score beside its threshold, with as many digits as it takes to tell them apart.

    >>> score_stat(Chart("Ratio", {}, lower_is_worse=True), Score(1.49371, 1.49402))
    Stat(label='Ratio', value='1.4937', note='under its threshold of 1.494; lower is worse')
    >>> score_stat(Chart("State", {}, states=True), Score(5, 5))
    Stat(label='State', value='5 of 5', note='stress')
    """
    value, threshold, past = score.value, score.threshold, chart.is_past(score)
    if threshold is None:
        return Stat(chart.title, f"{value:.3g}", "not armed yet")
    if chart.states:
        return Stat(chart.title, f"{value:.0f} of {threshold:.0f}", "stress" if past else "")
    digits = next(n for n in count(3) if value == threshold or f"{value:.{n}g}" != f"{threshold:.{n}g}")
    side = f"{'under' if chart.lower_is_worse else 'above'} its threshold of" if past else "threshold"
    direction = "; lower is worse" if chart.lower_is_worse else ""
    return Stat(chart.title, f"{value:.{digits}g}", f"{side} {threshold:.{digits}g}{direction}")


def score_sentence(chart: Chart, score: Score) -> str:
    """
    >>> score_sentence(Chart("State", {}, states=True), Score(5, 5))
    'State 5 of 5, stress'
    """
    stat = score_stat(chart, score)
    return ", ".join(filter(None, [f"{stat.label} {stat.value}", stat.note]))
