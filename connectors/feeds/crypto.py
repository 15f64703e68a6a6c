"""Five-minute candles from a crypto exchange's public interface, through ccxt."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar
from urllib.parse import urlsplit

import httpx
import msgspec

from connectors.errors import InputError, missing_extra
from connectors.feeds.feed import DAY, Clock, FeedBatch, TemporaryFailure, Unavailable
from connectors.feeds.fx import BAR, BarFeed
from connectors.feeds.transport import RateLimiter, retry_after

log = logging.getLogger(__name__)

MARKET_DATA_HOSTS = {"binance": "https://data-api.binance.vision"}
"""Hosts that an exchange keeps for clients without a key, where ccxt would use its trading host."""
FINAL_AFTER = 30
"""Seconds after its end at which a candle is taken as finished, even if no later one shows it."""
USUAL_LIMIT = 100
"""The candles to ask for, where ccxt does not know how many a reply can hold."""
RATE_LIMITED = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.IM_A_TEAPOT)
"""The second is Binance's ban for going on after the first."""


class _Candle(msgspec.Struct, array_like=True):
    milliseconds: int
    open: float | None
    high: float | None
    low: float | None
    close: float
    volume: float | None

    @property
    def start(self) -> int:
        return self.milliseconds // 1000


class Crypto(BarFeed):
    """There is no stream: each bar is fetched a few seconds after it ends."""

    market = "crypto"
    calendar: ClassVar = {"calendar": "24/7"}
    page = 3 * DAY  # 864 bars, which is one request to most exchanges
    poll_seconds = 10.0
    publishing_seconds = 3
    feed_delay_seconds = 60
    silence_seconds = 600

    def __init__(
        self,
        pairs: Sequence[str],
        *,
        exchange: str,
        url: str | None,
        history_days: int,
        requests_per_second: float,
        timeout: float,
        clock: Clock = time.time,
    ) -> None:
        super().__init__(pairs, history_days, clock)
        self.name = exchange  # So each exchange has a checkpoint of its own.
        self._limiter = RateLimiter(requests_per_second)
        self._exchange = _client(exchange, url or MARKET_DATA_HOSTS.get(exchange), timeout)
        self._exchange.session.hooks["response"].append(self._heed_refusal)
        spot = (self._exchange.features or {}).get("spot") or {}
        self._limit = min((spot.get("fetchOHLCV") or {}).get("limit") or USUAL_LIMIT, self.page // BAR + 1)
        self._without_bars: dict[str, range] = {}

    def fetch(self, instrument: str, span: range) -> FeedBatch:
        empty = self._without_bars.get(instrument, range(0))
        if span[0] in empty and span[-1] in empty:
            return FeedBatch(instrument, complete=span)
        now = self.clock()
        candles = list(self._candles(instrument, span))
        if candles and candles[0].start - span.start > DAY:
            self._without_bars[instrument] = range(span.start, candles[0].start)
            if span.start not in empty:
                since, until = self.describe(span.start), self.describe(candles[0].start)
                log.warning("%s: %s gives no bars from %s to %s", instrument, self.name, since, until)
        if candles and now < candles[-1].start + BAR + FINAL_AFTER:
            candles.pop()
        # A candle without volume only repeats the last price.
        rows = [
            {"time": candle.start, "pair": instrument, "close": candle.close}
            for candle in candles
            if candle.start in span and candle.volume != 0
        ]
        reached = candles[-1].start + BAR if candles else span.start
        return FeedBatch(instrument, rows, range(span.start, min(reached, span.stop)))

    def _candles(self, pair: str, span: range) -> Iterator[_Candle]:
        """The span's candles and any that came with them. A reply may hold fewer than were asked for."""
        since = span.start
        while since < span.stop:
            candles = self._request(pair, since)
            yield from candles
            since = candles[-1].start + BAR if candles else since + self._limit * BAR

    def _request(self, pair: str, since: int) -> list[_Candle]:
        import ccxt

        self._limiter.wait()
        try:
            if not self._exchange.load_markets():
                raise TemporaryFailure(f"{self.name} lists no pairs")
            reply = self._exchange.fetch_ohlcv(pair, "5m", since * 1000, self._limit)
        except ccxt.BadRequest as error:
            raise Unavailable(str(error)) from None
        except (ccxt.AuthenticationError, ccxt.NotSupported, ccxt.ArgumentsRequired) as error:
            raise self._refusal(error) from None
        # The built-in errors are ccxt's on a page that is not the exchange's, such as a proxy's.
        except (ccxt.BaseError, LookupError, TypeError, AttributeError) as error:
            if isinstance(error, ccxt.RateLimitExceeded | ccxt.DDoSProtection):
                self._limiter.slow_down()
            raise TemporaryFailure(f"{type(error).__name__}: {error}") from None
        return [candle for candle in msgspec.convert(reply, list[_Candle]) if candle.start >= since]

    def _heed_refusal(self, response: Any, **_: object) -> None:
        """What ccxt's errors leave out: how long to wait, and that waiting will not help."""
        answer = f"{self.name} answers {response.status_code} {response.text}"
        if response.status_code == httpx.codes.UNAVAILABLE_FOR_LEGAL_REASONS:
            raise self._refusal(answer)
        if response.status_code in RATE_LIMITED:
            self._limiter.slow_down()
            raise TemporaryFailure(answer, retry_after(response.headers))

    def _refusal(self, cause: object) -> InputError:
        return InputError(f"{self.name} gives you no bars; name another in feeds.crypto.exchange: {cause}")


def _client(name: str, host: str | None, timeout: float) -> Any:
    try:
        import ccxt
    except ModuleNotFoundError:
        raise missing_extra("The crypto feed", "crypto") from None
    if name not in ccxt.exchanges:
        raise InputError(f"feeds.crypto.exchange: ccxt knows no {name!r}; its ids are such as binance or okx")
    # For some exchanges ccxt would pose as a browser. The other feeds heed HTTPS_PROXY too.
    options = {"timeout": round(timeout * 1000), "userAgent": "corrwatch", "requests_trust_env": True}
    client = getattr(ccxt, name)(options)
    if not client.has.get("fetchOHLCV") or "5m" not in (client.timeframes or ()):
        raise InputError(f"feeds.crypto.exchange: {name} has no five-minute bars; name another")
    if isinstance(client.options.get("fetchMarkets"), dict):
        client.options["fetchMarkets"]["types"] = ["spot"]  # Derivatives are listed on other hosts.
    if host:
        client.urls["api"] = _on_host(client.urls["api"], host.rstrip("/"))
    return client


def _on_host(urls: Any, host: str) -> Any:
    """ccxt's nested table of addresses, with another scheme and host in each."""
    if isinstance(urls, dict):
        return {name: _on_host(url, host) for name, url in urls.items()}
    return host + urlsplit(urls).path if isinstance(urls, str) else urls
