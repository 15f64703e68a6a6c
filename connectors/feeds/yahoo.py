"""Daily history through yfinance, and live prices from the stream that it documents. Both are unofficial."""

import base64
import time
from collections.abc import Generator, Sequence
from datetime import date

import msgspec
import numpy as np
import yfinance
from google.protobuf.message import DecodeError
from yfinance.data import YfData
from yfinance.exceptions import YFRateLimitError, YFTickerMissingError
from yfinance.pricing_pb2 import PricingData

from connectors.feeds.equity import Day, Download, EquityFeed
from connectors.feeds.feed import Clock, FeedBatch, TemporaryFailure, Unavailable
from connectors.feeds.transport import RateLimiter, open_socket

RESUBSCRIBE_SECONDS = 15


class _Frame(msgspec.Struct):
    message: str = ""
    """A `PricingData` protocol buffer, in base64."""


class Yahoo(EquityFeed):
    """yfinance's own stream clients cannot notice a stall, so only its message format is used."""

    name = "yahoo"

    def __init__(
        self,
        symbols: Sequence[str],
        *,
        stream_url: str,
        history_days: int,
        requests_per_second: float,
        timeout: float,
        clock: Clock = time.time,
    ) -> None:
        super().__init__(symbols, history_days, timeout, clock)
        self._stream_url = stream_url
        self._limiter = RateLimiter(requests_per_second)
        self._symbols = {_spelled(symbol): symbol for symbol in symbols}
        # Otherwise a failure looks like a symbol without prices.
        yfinance.config.debug.hide_exceptions = False

    def download(self, symbol: str, first: date, last: date) -> Download:
        self._limiter.wait()
        # yfinance keeps some replies, error pages among them, and would give them again at every try.
        YfData.cache_get.cache_clear()
        try:
            frame = yfinance.Ticker(_spelled(symbol)).history(
                start=first.isoformat(), interval="1d", auto_adjust=True, actions=True, timeout=self._timeout
            )
        except YFTickerMissingError as error:
            raise Unavailable(str(error)) from error
        except Exception as error:
            # A scraper's failures have no common type: a changed page can raise anything.
            if isinstance(error, YFRateLimitError):
                self._limiter.slow_down()
            raise TemporaryFailure(f"yfinance: {type(error).__name__}: {error}") from error
        if frame.empty:
            return Download({}, {})
        rows = list(zip(frame.index.date, frame["Open"], frame["Close"], frame["Stock Splits"], strict=True))
        return Download(
            {day: Day(opening, close) for day, opening, close, _ in rows if close > 0},
            {day: ratio for day, _, _, ratio in rows if ratio > 0},
        )

    def listen(self) -> Generator[FeedBatch, None, None]:
        subscription = msgspec.json.encode({"subscribe": list(self._symbols)})
        with open_socket(self._stream_url, self._timeout) as socket:
            socket.send(subscription, text=True)
            subscribed = time.monotonic()
            for frame in self.frames(socket):
                if time.monotonic() - subscribed > RESUBSCRIBE_SECONDS:
                    socket.send(subscription, text=True)
                    subscribed = time.monotonic()
                yield self._price(frame) if frame else FeedBatch()

    def _price(self, frame: str | bytes) -> FeedBatch:
        try:
            quote = PricingData.FromString(base64.b64decode(msgspec.json.decode(frame, type=_Frame).message))
        except (ValueError, DecodeError) as error:
            raise TemporaryFailure(f"a frame that is no price ({error})") from error
        if not (quote.id in self._symbols and quote.price and quote.time):
            return FeedBatch()
        symbol = self._symbols[quote.id]
        # The price is a 32-bit float, whose shortest decimal form is what the exchange printed.
        price = float(str(np.float32(quote.price)))
        return FeedBatch(symbol, [{"time": quote.time, "symbol": symbol, "price": price}])


def _spelled(symbol: str) -> str:
    """A share class takes a dash, since a dot starts an exchange's suffix."""
    return symbol.replace(".", "-")
