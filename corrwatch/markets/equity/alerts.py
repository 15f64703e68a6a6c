"""The two equity alerts: where their rules stand, and what they say."""

from collections.abc import Mapping

import numpy as np

from analytics.arrays import Array, Indices
from analytics.equity.epochs import mean_correlation
from analytics.equity.transitions import Change, latest_change, new_state
from corrwatch.markets.equity.catalogue import STRESS, TRANSITION
from corrwatch.markets.equity.models import QuarterModel
from corrwatch.markets.equity.sectors import grouped
from corrwatch.records import MOST_DRIVERS, Alert, Driver, Score

_NAMED_IN_SUMMARY = 3


def judge(
    history: Indices, f: Array, model: QuarterModel, sectors: Mapping[str, str], *, hold: int, time: int
) -> tuple[dict[str, Score], tuple[Alert, ...]]:
    """`history` holds every close's state by today's model, so that a refit alone changes nothing.

    `f` is today's factor, for the model's symbols.
    """
    k, state = len(model.states.centres), int(history[-1])
    closes = 0 if state == k else new_state(history, hold)[1]
    scores = {STRESS: Score(state, k), TRANSITION: Score(closes, hold)}
    if (change := latest_change(history, k, hold)) is None:
        return scores, ()
    name, moved = f"equity_{change.kind}", drivers(f, model, change.left, sectors)
    value, threshold = (state, k) if name == STRESS else (closes, hold)
    summary = _summary(change, state, model, float(mean_correlation(f)), moved)
    return scores | {name: Score(value, threshold, moved)}, (
        Alert(name, time, value, threshold, summary, moved),
    )


def drivers(f: Array, model: QuarterModel, left: int, sectors: Mapping[str, str]) -> tuple[Driver, ...]:
    """The sectors, or else the symbols, whose mean correlation moved furthest from the state `left`."""
    names, moves = model.symbols, model.states.departures(f, left)
    if len((groups := grouped(names, sectors)).names) > 1:
        names, moves = groups.names, groups.means(moves)
    largest = np.argsort(-np.abs(moves), kind="stable")[:MOST_DRIVERS]
    return tuple(Driver(names[i], round(float(moves[i]), 4)) for i in largest if not np.isnan(moves[i]))


def _summary(change: Change, state: int, model: QuarterModel, level: float, moved: tuple[Driver, ...]) -> str:
    levels = model.states.mean_correlations
    if change.kind == "stress":
        what = f"Stocks entered the most correlated of their {len(levels)} states"
    else:
        what = f"Stocks settled in state {state} of {len(levels)}"
    leaders = ", ".join(f"{driver.name} ({driver.value:+.2f})" for driver in moved[:_NAMED_IN_SUMMARY])
    return (
        f"{what}: their mean correlation is {level:.2f}, against {levels[change.left - 1]:.2f} in state "
        f"{change.left}, which they left, and it moved most for {leaders}."
    )
