"""Random faults, and the producers that some of them strike."""

import random
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from corrwatch.clock import MINUTE
from tests.faults.model.scenes import INSTRUMENTS, MARKETS

PARTITIONS = 3
KINDS = (
    *("restart", "dead broker", "recreated", "compacted", "kill"),
    *("stalled", "late", "bursting", "dropping", "wrong"),
)
_STEPS_TO_RECOVER = 2


class Fault(NamedTuple):
    kind: str
    steps: range
    market: str
    instruments: tuple[str, ...]
    """Those whose producer it concerns."""
    variant: int
    """0, 1 or 2: which broker dies, how late rows are, where a kill strikes, and so on."""
    mended: int = 0
    """The step at which the rows that it lost are sent again."""

    def stops_service(self):
        """Only what is unread can be lost. Some topics are recreated under a running service all the same."""
        return self.kind in ("kill", "compacted") or (self.kind == "recreated" and self.variant == 0)

    def keeps_service_down(self):
        """A kill that lasts one step is a crash with a prompt restart."""
        return self.stops_service() and (self.kind != "kill" or len(self.steps) > 1)


def faults_of(seed, steps, alert_steps):
    """One to four, which may overlap. Half aim at an alert, and all are mended before the end."""
    rng, last, faults = random.Random(seed), steps - _STEPS_TO_RECOVER, []
    for _ in range(rng.randint(1, 4)):
        length, market = rng.choice((1, 2, 4, 8, 16, 24)), rng.choice(("fx", *MARKETS))
        first = rng.randrange(last)
        if alert_steps[market] and rng.random() < 0.5:
            first = max(rng.choice(alert_steps[market]) - rng.randrange(length), 0)
        span, everyone = range(first, min(first + length, last)), INSTRUMENTS[market]
        struck = rng.choice((everyone, tuple(rng.sample(everyone, rng.randint(1, 3)))))
        faults.append(
            Fault(rng.choice(KINDS), span, market, struck, rng.randrange(3), rng.randint(span.stop, last))
        )
    return faults


@dataclass
class Producer:
    """One market's. It holds its rows while its topic is out of reach."""

    market: str
    replicas: list
    unsent: list
    sent: list = field(default_factory=list)
    wrong: list = field(default_factory=list)
    """Sent with a wrong price, and yet to be corrected."""
    dropped: list = field(default_factory=list)

    def owes(self, now):
        return bool(self.wrong or self.dropped) or any(row.ready <= now for row in self.unsent)

    def send_again(self):
        self.unsent, self.sent, self.wrong = self.sent + self.unsent, [], []

    def messages(self, now, step, faults, *, catching_up):
        """What it sends now. In a burst the present comes first, and the rest when it is `catching_up`."""
        active = [fault for fault in faults if step in fault.steps]
        if not any(fault.kind == "wrong" for fault in active):
            self.unsent, self.wrong = self.wrong + self.unsent, []
        if all(fault.mended <= step for fault in faults if fault.kind == "dropping"):
            self.unsent, self.dropped = self.dropped + self.unsent, []
        rows, self.unsent, messages = self.unsent, [], []
        for row in rows:
            own = {fault.kind: fault.variant for fault in active if row.instrument in fault.instruments}
            late = (10, 35, 150)[own["late"]] * MINUTE if "late" in own else 0
            held = "bursting" in own and (
                (step + 1) % (2 + own["bursting"]) or (row.ready < now and not catching_up)
            )
            if row.ready + late > now or "stalled" in own or held:
                self.unsent.append(row)
            elif "dropping" in own:
                self.dropped.append(row)
            else:
                factor = (1.0005, 1.02, 10)[own["wrong"]] if "wrong" in own else 1
                self.wrong += [row] * (factor != 1)
                self.sent.append(row)
                key = row.instrument.encode()
                messages.append((crc32(key) % PARTITIONS, key, row.message(factor)))
        return messages
