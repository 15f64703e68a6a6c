"""Candles and streamed prices from OANDA's v20 REST API."""

import time
from collections.abc import Generator, Sequence
from datetime import UTC, datetime

import msgspec

from connectors.errors import InputError
from connectors.feeds.feed import DAY, Clock, FeedBatch, TemporaryFailure
from connectors.feeds.fx import BAR, FxFeed, candle_row
from connectors.feeds.transport import JsonApi, RateLimiter

_WRONG_TOKEN = "OANDA refuses the token; check feeds.oanda.token, and that the hosts are its account's"
_WRONG_REQUEST = "OANDA refuses the request; check feeds.oanda.account and the pairs"
REFUSALS = {400: _WRONG_REQUEST, 401: _WRONG_TOKEN, 403: _WRONG_TOKEN, 404: _WRONG_REQUEST}


class _Prices(msgspec.Struct):
    c: float


class _Candle(msgspec.Struct):
    time: datetime
    """Its start."""
    complete: bool
    mid: _Prices


class _Candles(msgspec.Struct):
    candles: list[_Candle]


class _Level(msgspec.Struct):
    price: float


class _Line(msgspec.Struct):
    """A price or a heartbeat. The time stays text, which keeps its nanoseconds."""

    time: str
    instrument: str = ""
    tradeable: bool = True
    bids: list[_Level] = []
    asks: list[_Level] = []


class Oanda(FxFeed):
    """Quotes are published as they come, and each bar's candle once it is complete."""

    name = "oanda"
    page = 17 * DAY  # 4,896 bars; a reply holds 5,000 at most
    poll_seconds = 60.0
    publishing_seconds = 5
    feed_delay_seconds = 1
    silence_seconds = 300

    def __init__(
        self,
        pairs: Sequence[str],
        *,
        token: str,
        account: str,
        url: str,
        stream_url: str,
        history_days: int,
        requests_per_second: float,
        timeout: float,
        clock: Clock = time.time,
    ) -> None:
        if not (token and account):
            raise InputError("OANDA needs CORRWATCH_FEEDS__OANDA__TOKEN and CORRWATCH_FEEDS__OANDA__ACCOUNT")
        super().__init__(pairs, history_days, clock)
        self.secrets = (token, account)
        self._account = account
        headers = {"Authorization": f"Bearer {token}", "Accept-Datetime-Format": "RFC3339"}
        limiter = RateLimiter(requests_per_second)
        self._api = JsonApi(url, limiter, timeout, headers, REFUSALS)
        self._stream = JsonApi(stream_url, limiter, timeout, headers, REFUSALS)

    def bars(self, pair: str, span: range) -> FeedBatch:
        query: dict[str, str | int] = {
            "granularity": "M5",
            "price": "M",
            "from": f"{datetime.fromtimestamp(span.start, UTC):%Y-%m-%dT%H:%M:%SZ}",
            "count": len(span) // BAR,
        }
        reply = self._api.get(f"/v3/instruments/{_spelled(pair)}/candles", query, _Candles)
        closes = {
            start + BAR: candle.mid.c
            for candle in reply.candles
            if candle.complete and (start := int(candle.time.timestamp())) in span
        }
        rows = [candle_row(pair, end, close) for end, close in closes.items()]
        return FeedBatch(pair, rows, range(span.start, max(closes, default=span.start)))

    def listen(self) -> Generator[FeedBatch, None, None]:
        pairs = {_spelled(pair): pair for pair in self.instruments}
        path = f"/v3/accounts/{self._account}/pricing/stream"
        query = {"instruments": ",".join(pairs), "snapshot": "false"}
        # A heartbeat comes every five seconds, so the client's timeout notices a stall.
        with self._stream.client.stream("GET", path, params=query) as response:
            self._stream.check(response)
            for text in filter(None, response.iter_lines()):
                line = msgspec.json.decode(text, type=_Line, strict=False)
                if (pair := pairs.get(line.instrument)) and line.tradeable and line.bids and line.asks:
                    bid, ask = line.bids[0].price, line.asks[0].price
                    yield FeedBatch(pair, [{"time": line.time, "pair": pair, "bid": bid, "ask": ask}])
                else:
                    yield FeedBatch()
        raise TemporaryFailure("OANDA ended the stream")


def _spelled(pair: str) -> str:
    return pair.replace("/", "_")
