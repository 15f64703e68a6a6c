"""Alpaca after its market data reference, and Yahoo after yfinance's source."""

import base64
import json
from datetime import UTC, date, datetime, timedelta
from math import prod

import pandas as pd
from yfinance.pricing_pb2 import PricingData

from connectors.decoding.equity import PriceKind
from tests.connectors.feeds.vendor import Vendor, at, noise

SYMBOLS = ("NVDA", "BRK.B", "KO")
SPLITS = {("NVDA", date(2024, 6, 10)): 10.0, ("BRK.B", date(2024, 6, 11)): 0.5}
EX_DIVIDENDS = {("KO", date(2024, 6, 11)): 0.98}
SESSIONS = [
    day.date() for day in pd.bdate_range("2024-04-01", "2024-06-14") if day != pd.Timestamp("2024-05-27")
]
LIVE_PRICE = 123.45


def worth(symbol, day):
    """What one share of the first session is worth, with dividends reinvested."""
    return 100 + 3 * noise(symbol, str(day))


def true_return(symbol, day):
    return worth(symbol, day) / worth(symbol, SESSIONS[SESSIONS.index(day) - 1])


class EquityVendor(Vendor):
    market = "equity"
    history_days = 30

    def today(self):
        return datetime.fromtimestamp(self.clock(), UTC).date()

    def closes(self, symbol, first, last=date.max):
        """Adjusted as of today, so a later download restates an earlier one. Today's is provisional."""
        today = self.today()
        scale = prod(f for (name, day), f in EX_DIVIDENDS.items() if name == symbol and day <= today)
        scale /= prod(f for (name, day), f in SPLITS.items() if name == symbol and day <= today)
        return {
            day: worth(symbol, day) * scale + 7 * (self.clock() < at(f"{day}T20:30"))
            for day in SESSIONS
            if first <= day <= min(last, today)
        }

    def expected(self, since):
        """Each finished session's return, and each split."""
        first = datetime.fromtimestamp(since, UTC).date() - timedelta(self.history_days)
        days = [day for day in SESSIONS if first <= day and at(f"{day}T21:00") <= self.clock()]
        returns = {(name, day): round(true_return(name, day), 9) for name in SYMBOLS for day in days}
        return returns | {(*key, "split"): ratio for key, ratio in SPLITS.items() if key[1] in days}

    @staticmethod
    def found(facts):
        found = {}
        for row in facts.to_pylist():
            key = row["symbol"], date(1970, 1, 1) + timedelta(row["day"])
            if row["kind"] == PriceKind.ADJUSTED:
                found[key] = round(row["price"] / row["previous_close"], 9)
            elif row["kind"] == PriceKind.SPLIT:
                found[*key, "split"] = row["price"]
        return found

    def stream(self, socket, fault, frames):
        for beat, _ in enumerate(self.ticks()):
            for frame in frames():
                socket.send(json.dumps(frame))
            if fault and beat == 1:
                return self.stall() if fault == "stall" else socket.close_socket()
        return None


class YahooServer(EquityVendor):
    """History has fixed hosts, so the `rig` fixture turns yfinance's requests to this server."""

    name = "yahoo"

    def settings(self):
        return {"stream_url": f"{self.socket_url}/?version=2"}

    def answer(self, request):
        if request.route == "/v7/finance/quote":  # Asked only about a symbol that has no chart.
            return request.reply(200, {"quoteResponse": {"result": [], "error": None}})
        spelled = request.route.removeprefix("/v8/finance/chart/")
        if (symbol := spelled.replace("-", ".")) not in SYMBOLS or "." in spelled:
            error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
            return request.reply(404, {"chart": {"result": None, "error": error}})
        assert request.query["interval"] == "1d"
        first = datetime.fromtimestamp(int(request.query.get("period1", self.clock())), UTC).date()
        return request.page(self.chart(symbol, self.closes(symbol, first)), self.chart(symbol, {}))

    @staticmethod
    def chart(symbol, adjusted):
        """Opens and closes lack the adjustment for dividends, which only `adjclose` has."""
        stamps = {day: int(at(f"{day}T13:30")) for day in adjusted}
        closes = [
            close / prod(f for (name, ex), f in EX_DIVIDENDS.items() if name == symbol and day < ex)
            for day, close in adjusted.items()
        ]
        quote = dict.fromkeys(("open", "high", "low", "close"), closes) | {"volume": [1] * len(closes)}
        splits = {
            stamps[day]: {"date": stamps[day], "numerator": 2 * ratio, "denominator": 2, "splitRatio": ""}
            for (name, day), ratio in SPLITS.items()
            if name == symbol and day in stamps
        }
        meta = {"currency": "USD", "instrumentType": "EQUITY", "exchangeTimezoneName": "America/New_York"}
        result = {"meta": meta, "indicators": {"quote": [{}], "adjclose": [{}]}}
        if adjusted:
            result["timestamp"] = list(stamps.values())
            result["indicators"] = {"quote": [quote], "adjclose": [{"adjclose": list(adjusted.values())}]}
        if splits:
            result["events"] = {"splits": splits}
        return {"chart": {"result": [result], "error": None}}

    def converse(self, socket):
        self.streams += 1
        fault = self.next_fault(stream=True)
        if fault == "limit":
            return socket.close(1013, "try again later")
        subscribed = json.loads(socket.recv())["subscribe"]

        def frames():
            for spelled in subscribed:
                price = PricingData(
                    id=spelled, price=LIVE_PRICE, time=int(self.clock() * 1000), market_hours=1
                )
                yield {"type": "pricing", "message": base64.b64encode(price.SerializeToString()).decode()}

        return self.stream(socket, fault, frames)


class AlpacaServer(EquityVendor):
    name = "alpaca"
    key, secret = "PKTESTKEY1D", "a1paca-s3cret"
    trade_limit = 2
    page_size = 10

    def settings(self):
        addresses = {"url": self.url, "stream_url": f"{self.socket_url}/v2/iex"}
        return addresses | {"key": self.key, "secret": self.secret, "trade_symbols": 2}

    def answer(self, request):
        query, symbol = request.query, request.query["symbols"]
        if (request.headers["APCA-API-KEY-ID"], request.headers["APCA-API-SECRET-KEY"]) != (
            self.key,
            self.secret,
        ):
            return request.reply(403, {"message": "forbidden."})
        first, last = (date.fromisoformat(query[name][:10]) for name in ("start", "end"))
        if request.route == "/v1/corporate-actions":
            actions = {}
            for (name, day), ratio in SPLITS.items():
                if name == symbol and first <= day <= last:
                    rates = {"new_rate": 2 * ratio, "old_rate": 2}
                    split = {"symbol": name, "ex_date": str(day), "process_date": str(day), **rates}
                    actions["forward_splits" if ratio > 1 else "reverse_splits"] = [split]
            return request.reply(200, {"corporate_actions": actions, "next_page_token": None})
        if query["feed"] == "sip" and at(query["end"].removesuffix("Z")) > self.clock() - 900:
            return request.reply(403, {"message": "subscription does not permit querying recent SIP data"})
        assert (request.route, query["timeframe"], query["adjustment"]) == ("/v2/stocks/bars", "1Day", "all")
        closes = self.closes(symbol, first, last) if symbol in SYMBOLS else {}
        bars = [
            {"t": f"{day}T04:00:00Z", **dict.fromkeys("ohlc", close), "v": 9} for day, close in closes.items()
        ]
        start = int(query.get("page_token", 0))
        stop = start + self.page_size
        token = str(stop) if stop < len(bars) else None
        full = {"bars": {symbol: bars[start:stop]} if bars else {}, "next_page_token": token}
        return request.page(full, {"bars": {}, "next_page_token": None})

    def converse(self, socket):
        def refuse(code, text):
            socket.send(json.dumps([{"T": "error", "code": code, "msg": text}]))

        self.streams += 1
        fault = self.next_fault(stream=True)
        socket.send('[{"T":"success","msg":"connected"}]')
        if json.loads(socket.recv()) != {"action": "auth", "key": self.key, "secret": self.secret}:
            return refuse(402, "auth failed")
        if fault == "limit":
            return refuse(406, "connection limit exceeded")
        socket.send('[{"T":"success","msg":"authenticated"}]')
        wish = {"trades": [], "bars": []} | json.loads(socket.recv())
        if len(wish["trades"]) > self.trade_limit:
            return refuse(405, "symbol limit exceeded")
        socket.send(json.dumps([{"T": "subscription", "trades": wish["trades"], "bars": wish["bars"]}]))

        def frames():
            now = datetime.fromtimestamp(self.clock(), UTC)
            trade = {
                "T": "t",
                "i": 1,
                "x": "V",
                "s": 100,
                "z": "C",
                "t": f"{now:%Y-%m-%dT%H:%M:%S}.000000001Z",
            }
            yield [trade | {"S": name, "p": LIVE_PRICE, "c": ["@"]} for name in wish["trades"]]
            yield [trade | {"S": name, "p": 999, "c": ["@", "I"], "s": 1} for name in wish["trades"]]
            bar = {
                "T": "b",
                "o": 1,
                "h": 999,
                "l": 1,
                "t": f"{now - timedelta(minutes=1):%Y-%m-%dT%H:%M}:00Z",
            }
            yield [bar | {"S": name, "c": LIVE_PRICE, "v": 49378} for name in wish["bars"]]
            yield [{"T": "s", "S": "KO", "sc": "H", "sm": "Trading Halt", "t": trade["t"], "z": "C"}]

        return self.stream(socket, fault, frames)
