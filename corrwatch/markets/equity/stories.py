"""What the equity alerts say. A watch can hold funds or currencies, so no sentence speaks of stocks."""

import numpy as np

from corrwatch.alerts.episodes import Story
from corrwatch.alerts.wording import told_apart
from corrwatch.markets.equity.catalogue import STRESS
from corrwatch.records import Record, Score

_NAMED = 3


def turbulence(record: Record, alert: str) -> Story:
    score, together = record.reading.scores[alert], float(record.arrays["first_share"])
    value, threshold = told_apart(score.value, score.threshold or 0)
    when = "Turbulence is" if record.closed else "With the latest prices as closes, turbulence is"
    level = "threshold" if record.closed else "provisional threshold"
    return Story(
        f"{when} {value}, above its {level} of {threshold}, on a mean "
        f"return of {np.nanmean(np.expm1(record.arrays['returns'])):+.1%}. Of that turbulence, "
        f"{together:.0%} is everything moving together and {1 - together:.0%} is rotation. "
        f"{_largest_parts(score)}.",
        score.drivers,
    )


def _largest_parts(score: Score) -> str:
    """Negative parts let the largest ones exceed the squared score. The shares are then of their own sum.

    >>> from corrwatch.records import Driver
    >>> _largest_parts(Score(10, 2, (Driver("KO", 101), Driver("BAC", 0.2))))
    'Its largest part is KO (100%)'
    >>> _largest_parts(Score(10, 2, (Driver("KO", 90), Driver("BAC", 30))))
    'Its largest parts are KO (75%), BAC (25%)'
    >>> _largest_parts(Score(10, 2, (Driver("KO", 40), Driver("BAC", 30))))
    'Its largest parts are KO (40%), BAC (30%)'
    """
    whole = max(score.value**2, sum(one.value for one in score.drivers))
    largest = score.drivers[:_NAMED]
    shown = [one for one in largest if round(one.value / whole, 2)] or largest
    named = ", ".join(f"{one.name} ({one.value / whole:.0%})" for one in shown)
    return f"Its largest {'part is' if len(shown) == 1 else 'parts are'} {named}"


def change_of_state(record: Record, alert: str) -> Story:
    reading, left = record.reading, int(record.arrays["state_left"])
    levels, drivers = reading.series["state_mean_correlation"], reading.scores[alert].drivers
    if alert == STRESS:
        what = f"Correlations entered the highest of their {len(levels)} states"
    else:
        what = f"Correlations settled in state {reading.values['state']} of {len(levels)}"
    named = ", ".join(f"{driver.name} ({driver.value:+.2f})" for driver in drivers[:_NAMED])
    return Story(
        f"{what}: the mean correlation is {reading.values['mean_correlation']:.2f}, against "
        f"{levels[str(left)]:.2f} in state {left}, which they left, and it moved most for {named}.",
        drivers,
    )
