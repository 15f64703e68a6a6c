import numpy as np
import pytest

from analytics.equity.returns import Closes, session_returns

NAN = np.nan


def closes(close, adjusted=False, **known):
    return Closes.of([close], adjusted=adjusted, **{name: [value] for name, value in known.items()})


def adjusted(close, **known):
    return closes(close, adjusted=True, **known)


# The end of another download, which the next close must not simply be divided by.
SEAM = adjusted(400, previous_close=399)

CASES = {
    "plain": (closes(100), closes(101), 1.01, None),
    "previous_close outranks the stored close": (
        adjusted(400),
        adjusted(101, previous_close=100),
        1.01,
        None,
    ),
    "no close before": (closes(NAN), closes(101), NAN, None),
    "delisted": (closes(100), closes(NAN), NAN, None),
    "known split on raw prices": (closes(400), closes(101, split=4), 1.01, None),
    "known reverse split": (closes(1), closes(101, split=0.01), 1.01, None),
    "small known split that the day's rise hides": (closes(105), closes(104, split=1.05), 1.04, None),
    "known split with a raw previous_close": (
        closes(NAN),
        closes(101, previous_close=400, split=4),
        1.01,
        None,
    ),
    "known split, and an open that is the old close": (
        closes(400),
        closes(101, open=400, split=4),
        1.01,
        None,
    ),
    "split row upside down": (closes(400), closes(101, split=0.25), 1.01, "suspected_split"),
    "closes called raw that are adjusted": (closes(50), closes(51, open=50.2, split=2), 1.02, None),
    "the same for a reverse split": (closes(50), closes(49, split=0.1), 0.98, None),
    "the same for five for four": (closes(50), closes(49, split=1.25), 0.98, None),
    "one source missed a split": (adjusted(200), adjusted(51, previous_close=200, split=4), 1.02, None),
    "one source missed three for two": (adjusted(150), adjusted(97, split=1.5), 0.97, None),
    "one source falls on a small split": (adjusted(105), adjusted(100, split=1.05), 100 / 105, None),
    "suspected split, no open": (closes(400), closes(103), 1.03, "suspected_split"),
    "suspected split, the gap goes": (closes(400), closes(110, open=102), 110 / 102, "suspected_split"),
    "suspected reverse split": (closes(10), closes(101), 1.01, "suspected_split"),
    "a fall during the day is no split": (closes(100), closes(50, open=99), 0.5, None),
    "a gap between ratios is real": (closes(100), closes(40), 0.4, None),
    "a split row of 1 says real": (closes(100), closes(50, split=1), 0.5, None),
    "raw move beyond 5": (closes(100), closes(10, open=99), NAN, "dropped_move"),
    "raw close off by 100": (closes(100), closes(10_100), NAN, "dropped_move"),
    "one source really halves": (SEAM, adjusted(200, previous_close=400), 0.5, None),
    "two rows without previous_close are one source": (adjusted(100), adjusted(50), 0.5, None),
    "one source is adjusted for its splits": (adjusted(100), adjusted(40, split=2), 0.4, None),
    "one source, off by 100": (adjusted(100), adjusted(1.01), NAN, "dropped_move"),
    "one source, off by 100 but real": (adjusted(100), adjusted(1, split=1), 0.01, None),
    "one source missed a large split": (adjusted(100), adjusted(1.01, split=100), 1.01, None),
    "seam that shows the split": (SEAM, adjusted(101, split=4), 1.01, None),
    "seam already restated": (SEAM, adjusted(404, split=4), 1.01, None),
    "seam with an unknown split": (SEAM, adjusted(101), 1.01, "suspected_split"),
    "live price after restated history": (adjusted(100), closes(101, split=4), 1.01, None),
    "live price after history, on a split": (adjusted(400), closes(101, split=4), 1.01, None),
    "adjusted close after raw, on a split": (closes(400), adjusted(101, split=4), 1.01, None),
}


@pytest.mark.parametrize(("before", "today", "growth", "doubt"), CASES.values(), ids=CASES)
def test_rule(before, today, growth, doubt):
    returns = session_returns(today, before)
    np.testing.assert_allclose(np.exp(returns.values), [growth])
    assert [found.kind for found in returns.doubts] == ([doubt] if doubt else [])
