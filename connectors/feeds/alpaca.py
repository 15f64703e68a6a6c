"""Daily bars, splits and streamed prices from Alpaca's Market Data API."""

import time
from collections.abc import Generator, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Annotated, TypeVar

import msgspec
from websockets.sync.client import ClientConnection

from connectors.errors import InputError
from connectors.feeds.equity import Day, Download, EquityFeed
from connectors.feeds.feed import MINUTE, NS_PER_SECOND, Clock, FeedBatch, TemporaryFailure
from connectors.feeds.transport import JsonApi, RateLimiter, open_socket

_WRONG_KEY = "Alpaca refuses the key; check feeds.alpaca.key and feeds.alpaca.secret"
_WRONG_PLAN = "Alpaca's plan does not include this stream; check feeds.alpaca.stream_url"
REFUSALS = {401: _WRONG_KEY, 403: f"{_WRONG_KEY}, and that the plan has feeds.alpaca.history_source"}
STREAM_REFUSALS = {
    400: "Alpaca refuses the subscription; check the symbols",
    402: _WRONG_KEY,
    405: "Alpaca's plan allows fewer symbols; lower feeds.alpaca.trade_symbols",
    408: _WRONG_PLAN,
    409: _WRONG_PLAN,
}
SPLIT_SLACK = timedelta(7)
"""Splits are selected by the date on which Alpaca processed them, which is near their ex-date."""

_Rate = Annotated[float, msgspec.Meta(gt=0)]


class _Page(msgspec.Struct, kw_only=True):
    next_page_token: str | None = None


class _Bar(msgspec.Struct):
    t: datetime
    """Its start. A day's is midnight in New York, which has the same date in UTC."""
    o: float
    c: float


class _Bars(_Page):
    bars: dict[str, list[_Bar]] | None


class _Split(msgspec.Struct):
    ex_date: date
    old_rate: _Rate
    new_rate: _Rate


class _Splits(msgspec.Struct):
    forward_splits: list[_Split] = []
    reverse_splits: list[_Split] = []


class _Actions(_Page):
    corporate_actions: _Splits


class _Message(msgspec.Struct):
    """The fields of a stream's messages that matter here."""

    kind: str = msgspec.field(name="T")
    symbol: str = msgspec.field(name="S", default="")
    t: str = ""
    p: float | None = None
    c: list[str] | float | None = None
    """A trade's conditions, or a bar's close."""
    msg: str = ""
    code: int = 0


Page = TypeVar("Page", bound=_Page)


class Alpaca(EquityFeed):
    """alpaca-py's stream hides drops and wrong keys from its caller, so the protocol is spoken here."""

    name = "alpaca"

    def __init__(
        self,
        symbols: Sequence[str],
        *,
        key: str,
        secret: str,
        url: str,
        stream_url: str,
        history_source: str,
        trade_symbols: int,
        history_days: int,
        requests_per_second: float,
        timeout: float,
        clock: Clock = time.time,
    ) -> None:
        if not (key and secret):
            raise InputError("Alpaca needs CORRWATCH_FEEDS__ALPACA__KEY and CORRWATCH_FEEDS__ALPACA__SECRET")
        super().__init__(symbols, history_days, timeout, clock)
        self.secrets = (key, secret)
        headers = {"APCA-API-KEY-ID": key, "APCA-API-SECRET-KEY": secret}
        self._api = JsonApi(url, RateLimiter(requests_per_second), timeout, headers, REFUSALS)
        self._history_source = history_source
        self._stream_url = stream_url
        self._login = {"action": "auth", "key": key, "secret": secret}
        channels = {"trades": symbols[:trade_symbols], "bars": symbols[trade_symbols:]}
        self._subscription = {"action": "subscribe"} | {name: some for name, some in channels.items() if some}

    def download(self, symbol: str, first: date, last: date) -> Download:
        # Noon UTC is after the last bar's stamp, and before the last 15 minutes, which free plans lack.
        bars = self._pages(
            "/v2/stocks/bars",
            _Bars,
            symbols=symbol,
            timeframe="1Day",
            adjustment="all",
            feed=self._history_source,
            start=f"{first}T00:00:00Z",
            end=f"{last}T12:00:00Z",
            limit=10_000,
        )
        days = {bar.t.date(): Day(bar.o, bar.c) for page in bars for bar in (page.bars or {}).get(symbol, ())}
        actions = self._pages(
            "/v1/corporate-actions",
            _Actions,
            symbols=symbol,
            types="forward_split,reverse_split",
            start=str(first - SPLIT_SLACK),
            end=str(last + SPLIT_SLACK),
            limit=1_000,
        )
        splits = {
            split.ex_date: split.new_rate / split.old_rate
            for page in actions
            for split in page.corporate_actions.forward_splits + page.corporate_actions.reverse_splits
        }
        return Download(days, splits)

    def listen(self) -> Generator[FeedBatch, None, None]:
        with open_socket(self._stream_url, self._timeout) as socket:
            self._expect(socket, "connected")
            socket.send(msgspec.json.encode(self._login), text=True)
            self._expect(socket, "authenticated")
            socket.send(msgspec.json.encode(self._subscription), text=True)
            for frame in self.frames(socket):
                yield from map(_price, _messages(frame)) if frame else [FeedBatch()]

    def _expect(self, socket: ClientConnection, word: str) -> None:
        if not any(message.msg == word for message in _messages(socket.recv(self._timeout))):
            raise TemporaryFailure(f"Alpaca did not say {word!r}")

    def _pages(self, path: str, shape: type[Page], **query: str | int) -> Iterator[Page]:
        while True:
            page = self._api.get(path, query, shape)
            yield page
            if not page.next_page_token:
                return
            query["page_token"] = page.next_page_token


def _messages(frame: str | bytes) -> list[_Message]:
    messages = msgspec.json.decode(frame, type=list[_Message])
    for message in messages:
        if message.kind == "error":
            answer = f"the stream answers {message.code} {message.msg}"
            if message.code in STREAM_REFUSALS:
                raise InputError(f"{STREAM_REFUSALS[message.code]}: {answer}")
            raise TemporaryFailure(answer)
    return messages


def _price(message: _Message) -> FeedBatch:
    row: dict[str, object]
    if message.kind == "t":
        row = {"time": message.t, "price": message.p, "conditions": message.c}
    elif message.kind == "b":
        start = int(msgspec.convert(message.t, datetime).timestamp())
        row = {"time": (start + MINUTE) * NS_PER_SECOND - 1, "price": message.c}
    else:
        return FeedBatch()
    return FeedBatch(message.symbol, [{"symbol": message.symbol, **row}])
