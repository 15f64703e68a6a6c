"""XRP in the demo, with a weekly step and a small ensemble."""

from datetime import timedelta

from connectors.simulator.xrp import CALM, simulate
from corrwatch.markets.demo import Demo

DEMO = Demo(
    simulate,
    first_day=lambda start: start - CALM - timedelta(weeks=1),
    settings=lambda folder: {"step_days": 7, "members": 4},
)
