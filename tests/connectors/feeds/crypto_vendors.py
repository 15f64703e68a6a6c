"""Binance and Kraken after their REST references, as far as ccxt needs them for candles."""

from tests.connectors.feeds.fx_vendors import BAR, DAY, FxVendor
from tests.connectors.feeds.vendor import Vendor, noise


class BinanceServer(Vendor):
    name = market = "crypto"
    kind = "fx"
    exchange = "binance"
    history_days = 4
    pairs = ("BTC/USDT", "DOGE/USDT")
    most = 1_000
    """Candles in a reply."""
    shut = range(0)
    lag = 0
    found = staticmethod(FxVendor.found)

    def settings(self):
        return {"exchange": self.exchange, "url": self.url, "pairs": self.pairs}

    def close(self, pair, bar):
        """The market's move and the coin's own."""
        return round(len(pair) * (1 + 0.002 * noise(bar) + 0.001 * noise(f"{bar * 7919 % 10007}{pair}")), 6)

    def expected(self, since):
        first = (int(since) // DAY - self.history_days) * DAY
        bars = [bar for bar in range(first, int(self.clock()) - 3 - BAR + 1, BAR) if bar not in self.shut]
        return {(pair, bar): self.close(pair, bar) for pair in self.pairs for bar in bars}

    def candles(self, pair, since, limit):
        """The one in progress is listed too, at a price that will not be its last."""
        now = int(self.clock()) - self.lag
        bars = [bar for bar in range(-(-since // BAR) * BAR, now + 1, BAR) if bar not in self.shut][:limit]
        return [(bar, str(self.close(pair, bar) + (bar + BAR > now))) for bar in bars]

    def answer(self, request):
        assert request.headers["User-Agent"] == "corrwatch"
        pairs = {pair.replace("/", ""): pair for pair in self.pairs}
        if request.route == "/api/v3/exchangeInfo":
            symbols = [self._listing(symbol, *pair.split("/")) for symbol, pair in pairs.items()]
            return request.reply(200, {"timezone": "UTC", "rateLimits": [], "symbols": symbols})
        query = request.query
        assert (request.route, query["interval"]) == ("/api/v3/klines", "5m")
        limit = min(int(query["limit"]), self.most)
        klines = [
            [bar * 1000, "1", "99", "0.1", close, "12.5", (bar + BAR) * 1000 - 1, "9", 40, "6", "4", "0"]
            for bar, close in self.candles(pairs[query["symbol"]], int(query["startTime"]) // 1000, limit)
        ]
        return request.page(klines, [])

    @staticmethod
    def _listing(symbol, base, quote):
        listing = {"symbol": symbol, "status": "TRADING", "baseAsset": base, "quoteAsset": quote}
        return listing | {"isSpotTradingAllowed": True, "filters": [], "permissionSets": [["SPOT"]]}


class KrakenServer(BinanceServer):
    """It has only the last 720 candles, whatever is asked for."""

    exchange = "kraken"
    pairs = ("ETH/USD", "SOL/USD")

    def answer(self, request):
        pairs = {pair.replace("/", ""): pair for pair in self.pairs}
        if request.route == "/0/public/OHLC":
            since = max(int(request.query["since"]) + 1, int(self.clock()) - 720 * BAR + 1)
            candles = self.candles(pairs[request.query["pair"]], since, 720)
            rows = [[bar, "1", "99", "0.1", close, "1", "12.5", 40] for bar, close in candles]
            return request.page({"error": [], "result": {request.query["pair"]: rows}}, None)
        if request.route == "/0/public/Assets":
            result = {coin: {"altname": coin, "decimals": 8} for coin in ("ETH", "SOL", "USD")}
        else:
            precision = {"pair_decimals": 2, "lot_decimals": 8, "status": "online"}
            result = {
                name: {"altname": name, "base": name[:3], "quote": name[3:], **precision} for name in pairs
            }
        return request.reply(200, {"error": [], "result": result})
