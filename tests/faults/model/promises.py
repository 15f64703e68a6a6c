"""What must hold at every step, by the yardstick of an undisturbed run."""

from corrwatch.alerts.catalogue import catalogue_of
from corrwatch.clock import HOUR, MINUTE, iso
from flows.markets import KINDS

IN_TIME = 15 * MINUTE

_MARKET_ALERTS = {
    name
    for name, entry in catalogue_of(kind.alerts for kind in KINDS.values()).items()
    if not entry.operational
}
_BLIND = {"watch_blind", "feed_silent", "consumer_lag", "reading_overdue"}


class Broken(AssertionError):
    pass


def market_alerts(alerts):
    return [one for one in alerts if one.alert.name in _MARKET_ALERTS and one.status != "retracted"]


def due(logged):
    """When its rows are due: a bar at its end, and a daily row two hours after the bell."""
    time = logged.alert.time
    return time if logged.market == "fx" else time + 2 * HOUR


def warns(seen):
    """Prometheus tells of a service that is down. A loss is up for a day, but counts only until mended."""
    up = {one.alert.name for one in seen.alerts if one.raised_at and not one.cleared_at}
    return not seen.running or bool(up & _BLIND) or (seen.lacking and "messages_lost" in up)


class Promises:
    """For one market. Nobody can tell that a price is wrong, so its effects are judged once it is mended."""

    def __init__(self, start, undisturbed):
        self._undisturbed, self._steps, self._judged = undisturbed, [], set()
        self._episodes = market_alerts(undisturbed[-1].alerts)
        self._real = [one for one in self._episodes if due(one) > start]
        self._judged = {(one.alert.name, one.alert.time) for one in self._episodes if one not in self._real}

    def check(self, seen):
        self._steps.append(seen)
        for real in self._real:
            if seen.time >= due(real) + IN_TIME:
                self._raised_or_warned(real, seen)
        for logged in seen.alerts:
            if logged.raised_at and logged.alert.name in _MARKET_ALERTS:
                self._supported(logged, seen)
        if seen.whole:
            self._as_undisturbed(seen, self._undisturbed[len(self._steps) - 1])

    def check_end(self):
        last = self._steps[-1]
        self._require(last.whole, "the sequence has not mended all its faults")
        self._require(not warns(last), "an operational alert stays up with nothing wrong")

    def _raised_or_warned(self, real, seen):
        name, time, deadline = real.alert.name, real.alert.time, due(real) + IN_TIME
        told = [one for one in seen.alerts if one.alert.name == name and time <= one.alert.time <= deadline]
        meanwhile = [step for step in self._steps if time <= step.time <= deadline]
        if any(step.misled for step in meanwhile):
            return
        if not any(one.raised_at and one.raised_at < deadline + 5 * MINUTE for one in told):
            what = f"{name} of {iso(time)} was not raised in time"
            self._require(
                any(warns(step) for step in meanwhile if step.time >= due(real)),
                f"{what}, and nothing warned",
            )
            # Rows that a producer threw away are not awaited once its feed is current again.
            excused = told or seen.misled or seen.dropped
            self._require(excused or warns(seen), f"{what}, is still unknown, and nothing warns")

    def _supported(self, logged, seen):
        """A notice may come a bar later than it would have, but only while the real episode is up."""
        name, time = key = logged.alert.name, logged.alert.time
        if key not in self._judged and not seen.misled:
            real = (one for one in self._episodes if one.alert.name == name)
            supported = any(one.alert.time <= time <= (one.ends or one.alert.time) for one in real)
            self._require(supported, f"{name} of {iso(time)} is a false alarm: {logged.alert.summary}")
        self._judged.add(key)

    def _as_undisturbed(self, seen, undisturbed):
        self._require(seen.records == undisturbed.records, "the readings differ from an undisturbed run's")
        ours, theirs = (
            [(one.alert.name, one.alert.time) for one in market_alerts(side.alerts)]
            for side in (seen, undisturbed)
        )
        self._require(ours == theirs, f"the alerts on record are {ours}, and should be {theirs}")

    def _require(self, condition, otherwise):
        if not condition:
            raise Broken(f"At {iso(self._steps[-1].time)}, {otherwise}")
