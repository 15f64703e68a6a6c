"""corrwatch on a clock that leaves out all but the first two seconds of each bar.

`python -m benchmarks.hurried ORIGIN START COMMAND...` shows START at the real time ORIGIN, both in ns. Its
seconds are real ones, and begin when real ones do, so nothing that follows a bar's end is shortened.
"""

import sys
import time
from typing import NamedTuple

from connectors.units import BAR
from corrwatch.clock import SECOND

KEPT = 2 * SECOND

_real_time = time.time_ns


class Clock(NamedTuple):
    origin: int
    start: int

    def now(self) -> int:
        bars, into_bar = divmod(_real_time() - self.origin, KEPT)
        return self.start + bars * BAR + into_bar

    def really(self, bar_end: int) -> int:
        """The real time at which a bar ends."""
        return self.origin + (bar_end - self.start) // BAR * KEPT


if __name__ == "__main__":
    from corrwatch.cli import main

    time.time_ns = Clock(int(sys.argv.pop(1)), int(sys.argv.pop(1))).now
    main()
