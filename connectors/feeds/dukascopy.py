"""Minute candles from Dukascopy's JSON interface, which is unofficial; its format is dukascopy-node's."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate

import httpx
import msgspec

from connectors.errors import InputError
from connectors.feeds.feed import DAY, MINUTE, Clock, FeedBatch, TemporaryFailure
from connectors.feeds.fx import FxFeed, bar_start, candle_row, is_weekend
from connectors.feeds.transport import JsonApi, RateLimiter

CHALLENGE_WAIT = 15 * MINUTE
GIVE_UP_AFTER = 30 * MINUTE
"""A request that is still refused after so long is refused for who asks, and not for the pace."""
LATEST = 20 * MINUTE
"""How long after the end of a day or a week its last candle is taken as final in any case."""


class _Candles(msgspec.Struct):
    """A day's candles. Times and prices are steps from the candle before, starting at a base."""

    timestamp: int
    shift: int
    multiplier: float
    close: float | None
    times: list[int]
    closes: list[int]
    volumes: list[float]

    def __post_init__(self) -> None:
        if not len(self.times) == len(self.closes) == len(self.volumes):
            raise ValueError("the candles' columns differ in length")
        if self.times and not (self.close and self.multiplier > 0 and self.shift == MINUTE * 1000):
            raise ValueError("these are not minute candles with a base price")

    def by_minute(self) -> dict[int, float]:
        """Each close by its minute's start, in Unix seconds. A candle without volume is filler."""
        return {
            (self.timestamp + minutes * self.shift) // 1000: (self.close or 0) + points * self.multiplier
            for minutes, points, volume in zip(
                accumulate(self.times), accumulate(self.closes), self.volumes, strict=True
            )
            if volume
        }


class Dukascopy(FxFeed):
    """There is no stream: each bar is fetched shortly after it ends."""

    name = "dukascopy"
    page = DAY
    poll_seconds = 60.0
    publishing_seconds = 70
    feed_delay_seconds = 300
    silence_seconds = 1200

    def __init__(
        self,
        pairs: Sequence[str],
        *,
        url: str,
        history_days: int,
        requests_per_second: float,
        timeout: float,
        clock: Clock = time.time,
    ) -> None:
        super().__init__(pairs, history_days, clock)
        self._api = JsonApi(url, RateLimiter(requests_per_second), timeout)
        self._api.client.event_hooks["response"].append(self._heed_refusal)
        self._refused_since: dict[str, float] = {}
        """By path, since Dukascopy may serve what it has cached and refuse the rest."""

    def bars(self, pair: str, span: range) -> FeedBatch:
        day = span.start - span.start % DAY
        growing = self._may_grow(pair, day)
        bids, asks = (self._closes(pair, side, day) for side in ("BID", "ASK"))
        minutes = sorted(bids.keys() & asks.keys())
        if not minutes:
            return FeedBatch(pair)
        reached = minutes.pop() if growing else minutes[-1] + MINUTE
        last_minutes = {bar_start(minute): minute for minute in minutes if minute in span}
        rows = [
            candle_row(pair, minute + MINUTE, round((bids[minute] + asks[minute]) / 2, 10))
            for minute in last_minutes.values()
        ]
        return FeedBatch(pair, rows, range(span.start, min(span.stop, bar_start(reached))))

    def _may_grow(self, pair: str, day: int) -> bool:
        """Whether the day's newest candle may still change. A late source ends its day late."""
        now = self.clock()
        if now > day + DAY + LATEST or (is_weekend(now) and is_weekend(now - LATEST)):
            return False
        return now < day + DAY or not self._closes(pair, "BID", day + DAY)

    def _closes(self, pair: str, side: str, day: int) -> dict[int, float]:
        path = f"/candles/minute/{pair.replace('/', '-')}/{side}"
        if self.clock() < day + DAY:
            return self._api.get(path, {"from": day * 1000}, _Candles).by_minute()
        date = datetime.fromtimestamp(day, UTC)
        return self._api.get(f"{path}/{date.year}/{date.month}/{date.day}", {}, _Candles).by_minute()

    def _heed_refusal(self, response: httpx.Response) -> None:
        path, status = response.url.path, response.status_code
        challenged = "x-amzn-waf-action" in response.headers or status == httpx.codes.FORBIDDEN
        if not challenged and status != httpx.codes.TOO_MANY_REQUESTS:
            self._refused_since.pop(path, None)
        elif self.clock() - self._refused_since.setdefault(path, self.clock()) >= GIVE_UP_AFTER:
            raise InputError(
                f"Dukascopy has refused this feed for {GIVE_UP_AFTER // MINUTE} minutes (status {status}), "
                "and may admit only its own web pages. Use `corrwatch feed oanda`, or load files."
            )
        elif challenged:
            raise TemporaryFailure("Dukascopy admits only browsers from this address for now", CHALLENGE_WAIT)
