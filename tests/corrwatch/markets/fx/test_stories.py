"""The move with which a shock's sentence leads."""

import numpy as np
import pytest

from analytics.fx.returns import BarReturns
from corrwatch.markets.fx.stories import leading_move


@pytest.mark.parametrize(
    ("bars", "changes", "move", "period"),
    [
        (40, {-1: -0.01}, "moved -1.00%", "hour"),
        (40, {-12: 0.01, -13: 0.002}, "moved +1.00%", "hour"),
        (2, {0: 0.01}, "moved +1.00%", "hour"),
        (40, {-5: -0.01, -2: 0.0099}, "swung by as much as -1.00%", "two hours"),
        (40, {-30: 0.05, -13: 0.01, -1: -0.0002}, "swung by as much as +1.00%", "two hours"),
    ],
    ids=["a jump", "an hour ago", "few bars", "taken back", "earlier"],
)
def test_a_shock_leads_with_the_move_that_made_it(bars, changes, move, period):
    values = np.zeros((bars, 3))
    values[list(changes), 2] = np.log1p(list(changes.values()))
    returns = BarReturns(("EUR/USD", "GBP/USD", "NZD/USD"), values, np.ones(values.shape, bool))
    assert leading_move("NZD", returns) == f"NZD {move} against the other currencies in the last {period}"
