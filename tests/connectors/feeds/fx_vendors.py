"""Dukascopy after dukascopy-node's recorded replies, and OANDA after its v20 reference."""

import json
import re
from datetime import UTC, datetime
from itertools import count, pairwise

from tests.connectors.feeds.vendor import Vendor, at, noise

DAY, BAR = 86_400, 300
PAIRS = ("EUR/USD", "USD/JPY")


def is_open(second):
    """Summer hours: from Sunday to Friday, 21:00 UTC."""
    moment = datetime.fromtimestamp(second, UTC)
    return not (4, 21) <= (moment.weekday(), moment.hour) < (6, 21)


def point(pair):
    return 1e-3 if pair.endswith("JPY") else 1e-5


def mid_points(pair, minute):
    return 110_000 + round(100 * noise(pair, minute))


def mid(pair, minute):
    """The mid at the end of the minute that starts at this second."""
    return round(mid_points(pair, minute) * point(pair), 5)


def rfc3339(second):
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%S.%f}000Z"


class FxVendor(Vendor):
    market = "fx"
    history_days = 3

    def expected(self, since):
        """Each finished bar's last mid. The newest two minutes are not asked for yet."""
        first = (int(since) // DAY - self.history_days) * DAY
        return {
            (pair, bar): mid(pair, bar + BAR - 60)
            for pair in PAIRS
            for bar in range(first, int(self.clock()) - 120 - BAR + 1, BAR)
            if is_open(bar)
        }

    @staticmethod
    def found(facts):
        return {(row["pair"], row["time"] // 10**9 // BAR * BAR): row["price"] for row in facts.to_pylist()}


class DukascopyServer(FxVendor):
    name = "dukascopy"
    lag = 0

    def settings(self):
        return {"url": f"{self.url}/v1"}

    def answer(self, request):
        route = r"/v1/candles/minute/(\w{3})-(\w{3})/(BID|ASK)(?:/(\d{4})/([1-9]\d?)/([1-9]\d?))?"
        match = re.fullmatch(route, request.route)
        if not match or (pair := f"{match[1]}/{match[2]}") not in PAIRS:
            return request.reply(404, b"")
        today = int(self.clock()) // DAY * DAY
        if match[4]:
            day = int(datetime(*map(int, match.groups()[3:]), tzinfo=UTC).timestamp())
        else:
            day = int(request.query["from"]) // 1000
        if match[4] and day >= today:
            return request.reply(400, b"")
        known = int(self.clock()) - self.lag
        minutes = [minute for minute in range(day, min(day + DAY, known + 1), 60) if is_open(minute)]
        spread = 3 if match[3] == "ASK" else -3
        # The minute in progress is listed too, at a price that will not be its last.
        closes = [mid_points(pair, minute) + spread + 500 * (minute + 60 > known) for minute in minutes]
        request.page(self._candles(pair, day, minutes, closes), self._candles(pair, day, [], []))
        return None

    @staticmethod
    def _candles(pair, day, minutes, closes):
        base = round(closes[0] * point(pair), 5) if closes else None
        steps = [after - before for before, after in pairwise(closes[:1] + closes)]
        return {
            "timestamp": day * 1000,
            "multiplier": point(pair),
            **dict.fromkeys(("open", "high", "low", "close"), base),
            "shift": 60_000,
            "times": [(after - before) // 60 for before, after in pairwise([day, *minutes])],
            **dict.fromkeys(("opens", "highs", "lows", "closes"), steps),
            "volumes": [1.5] * len(minutes),
        }


class OandaServer(FxVendor):
    name = "oanda"
    token, account = "5ec2e7-t0ken", "101-004-1234567-001"

    def settings(self):
        return {"url": self.url, "stream_url": self.url, "token": self.token, "account": self.account}

    def answer(self, request):
        if (given := request.headers["Authorization"]) != f"Bearer {self.token}":
            # The real server does not echo the token, but a proxy might.
            request.reply(401, {"errorMessage": f"Insufficient authorization to perform request: {given}"})
        elif request.route == f"/v3/accounts/{self.account}/pricing/stream":
            self._stream(request)
        elif match := re.fullmatch(r"/v3/instruments/(EUR_USD|USD_JPY)/candles", request.route):
            self._candles(request, match[1])
        else:
            request.reply(400, {"errorMessage": "Invalid value specified for 'accountID' or 'instrument'"})

    def _candles(self, request, instrument):
        query, now = request.query, self.clock()
        start = int(at(query["from"].removesuffix("Z")))
        if int(query["count"]) > 5000 or start > now or (query["granularity"], query["price"]) != ("M5", "M"):
            return request.reply(400, {"errorMessage": "Invalid value specified"})
        pair = instrument.replace("_", "/")
        candles = [
            {
                "complete": bar + BAR <= now,
                "volume": 40,
                "time": rfc3339(bar),
                "mid": dict.fromkeys("ohlc", str(mid(pair, bar + BAR - 60) + (bar + BAR > now))),
            }
            for bar in filter(is_open, range(start, int(now), BAR))
        ]
        reply = {"instrument": instrument, "granularity": "M5"}
        return request.page(reply | {"candles": candles[: int(query["count"])]}, reply | {"candles": []})

    def _stream(self, request):
        self.streams += 1
        fault = self.next_fault(stream=True)
        if fault == "limit":
            return request.reply(429, {"errorMessage": "Requests per second exceeded"})
        request.send_response(200)
        request.send_header("Transfer-Encoding", "chunked")
        request.end_headers()
        request.close_connection = True
        for beat, _ in zip(count(), self.ticks(), strict=False):
            text = "".join(json.dumps(line) + "\n" for line in self._lines(request.query)).encode()
            # Chunks do not end where lines do.
            for chunk in text[:70], text[70:]:
                request.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            if fault and beat == 1:
                return self.stall() if fault == "stall" else None
        return None

    def _lines(self, query):
        now = self.clock()
        yield {"type": "HEARTBEAT", "time": rfc3339(now)}
        for instrument in query["instruments"].split(","):
            line = {"type": "PRICE", "instrument": instrument, "time": rfc3339(now), "closeoutBid": "0.5"}
            yield line | {"tradeable": is_open(now), "bids": _levels(200, 199), "asks": _levels(202, 203)}
            yield line | {"tradeable": False, "bids": _levels(900), "asks": _levels(902)}
            yield line | {"tradeable": True, "bids": [], "asks": _levels(902)}


def _levels(*prices):
    return [{"price": f"{price:.3f}", "liquidity": 1_000_000} for price in prices]
