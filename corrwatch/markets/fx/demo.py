"""FX in the demo."""

from datetime import date

from connectors.simulator.fx import simulate
from corrwatch.markets.demo import Demo

DEMO = Demo(simulate, first_day=lambda start: date(start.year - 1, 2, 1))
