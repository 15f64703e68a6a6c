"""What a sequence of states says: the thesis's Markov chain, and the changes that are worth an alert."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from analytics.arrays import Array, Indices

LEAST_CROSSINGS = 5


class StateChange(NamedTuple):
    kind: Literal["stress", "transition"]
    left: int
    """The state that the market came from."""


def transition_counts(states: Indices, k: int) -> Indices:
    """(k, k): how often the row's state is followed by the column's. States run from 1 to k.

    >>> transition_counts(np.array([1, 1, 2, 1]), 2)
    array([[1, 1],
           [1, 0]])
    """
    return np.bincount((states[:-1] - 1) * k + states[1:] - 1, minlength=k * k).reshape(k, k)


def transition_matrix(states: Indices, k: int) -> Array:
    """P, (k, k): the odds of each next state. The row of a state that nothing has followed yet is NaN."""
    counts = transition_counts(states, k)
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray(counts / np.where(totals > 0, totals, np.nan))


def stationary(transitions: Array) -> Array:
    """π with π P = π and Σ π = 1: the share of time in each state in the long run.

    >>> stationary(np.array([[0.9, 0.1], [0.3, 0.7]])).round(2)
    array([0.75, 0.25])
    """
    k = len(transitions)
    # With no sign of where a state leads, it leads anywhere.
    balance = np.nan_to_num(transitions, nan=1 / k).T - np.eye(k)
    shares: Array = np.linalg.lstsq(np.vstack([balance, np.ones(k)]), np.eye(k + 1)[k])[0]
    return shares.clip(min=0)


def long_run_shares(states: Indices, k: int) -> Array:
    """The stationary vector of a sequence's chain, or NaN if it would mostly say where the sequence ends.

    A sequence enters the state that it ends in once more than it leaves it, so one that ends in a new state
    gives that state everything. The vector is given only if each group of states was left five times.

    >>> long_run_shares(np.array([1, 1, 1, 2] * 6 + [1]), 2), long_run_shares(np.array([1, 1, 1, 2, 2]), 2)
    (array([0.75, 0.25]), array([nan, nan]))
    """
    counts = csr_array(transition_counts(states, k).astype(np.int32))
    # Every group holds some state without the next one, so these k flows meet the narrowest way out.
    crossings = min(maximum_flow(counts, state, (state + 1) % k).flow_value for state in range(k))
    return stationary(transition_matrix(states, k)) if crossings >= LEAST_CROSSINGS else np.full(k, np.nan)


def days_in_state(states: Indices) -> int:
    """The length of the last run.

    >>> days_in_state(np.array([2, 1, 2, 2]))
    2
    """
    others = np.flatnonzero(states != states[-1])
    return len(states) - (int(others[-1]) + 1 if others.size else 0)


def new_state(states: Indices, hold: int = 2) -> tuple[int, int]:
    """The last state before the present run to hold for `hold` closes, and the closes in a new one since.

    A one-day excursion is no change, nor is the way back. The count stops being news once it passes `hold`,
    and is then 0.

    >>> [new_state(np.array(states)) for states in ([2, 2, 4, 3], [2, 2, 3, 2], [2, 2, 3, 3, 3])]
    [(2, 1), (2, 0), (2, 0)]
    """
    starts = np.flatnonzero(np.diff(states, prepend=0))
    runs, lengths = states[starts], np.diff(starts, append=len(states))
    held = runs[:-1][lengths[:-1] >= hold]
    settled = int(held[-1] if held.size else runs[-1])
    return settled, int(lengths[-1]) if settled != runs[-1] and lengths[-1] <= hold else 0


def latest_change(states: Indices, k: int, hold: int = 2) -> StateChange | None:
    """*Stress* if the last close enters the top state; a *transition* if any other new state has now held.

    >>> latest_change(np.array([2, 2, 5]), k=5), latest_change(np.array([2, 2, 4, 3, 3]), k=5)
    (StateChange(kind='stress', left=2), StateChange(kind='transition', left=2))
    """
    if states[-1] == k:
        return StateChange("stress", int(states[-2])) if len(states) > 1 and states[-2] != k else None
    settled, closes = new_state(states, hold)
    return StateChange("transition", settled) if closes == hold else None
