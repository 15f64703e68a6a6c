"""Settings of `corrwatch feed`: the `[feeds]` table, with a table in it for each source."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, HttpUrl, PositiveFloat, SecretStr, WebsocketUrl

from corrwatch.settings.tables import Names, SettingsTable

# Barnes, Ramgoolam and Stephanou, "Permutation invariant Gaussian matrix models for financial correlation
# matrices", appendix A.
PAIRS = (
    *("AUD/JPY", "AUD/NZD", "AUD/USD", "CAD/JPY", "CHF/JPY", "EUR/CHF", "EUR/GBP", "EUR/JPY", "EUR/PLN"),
    *("EUR/USD", "GBP/JPY", "GBP/USD", "NZD/USD", "USD/CAD", "USD/CHF", "USD/JPY", "USD/MXN", "USD/TRY"),
    "USD/ZAR",
)
COINS = ("BTC", "ETH", "XRP", "SOL", "DOGE", "ADA", "TRX", "LINK", "AVAX", "XLM", "BCH", "LTC", "DOT", "ATOM")
STOCKS = (
    *("GOOGL", "META", "DIS", "VZ"),  # communication services
    *("AMZN", "HD", "MCD", "NKE"),  # consumer discretionary
    *("PG", "KO", "WMT", "COST"),  # consumer staples
    *("XOM", "CVX", "COP", "SLB"),  # energy
    *("JPM", "BAC", "GS", "V"),  # financials
    *("JNJ", "UNH", "LLY", "MRK"),  # health care
    *("CAT", "UNP", "LMT", "DE"),  # industrials
    *("AAPL", "MSFT", "NVDA", "CSCO"),  # information technology
    *("LIN", "SHW", "APD", "FCX"),  # materials
    *("PLD", "AMT", "EQIX", "SPG"),  # real estate
    *("NEE", "SO", "DUK", "AEP"),  # utilities
)


def _fit_for_a_header(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("a key holds only printable ASCII characters; copy it again")
    return SecretStr(text)


def _socket_urls(urls: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(str(WebsocketUrl(url)) for url in urls)


def _as_quoted(pairs: tuple[str, ...]) -> tuple[str, ...]:
    from connectors.decoding.fx import canonical_pair  # It loads Arrow, which most commands do without.

    return tuple(dict.fromkeys(canonical_pair(pair, as_quoted=True) for pair in pairs))


Key = Annotated[SecretStr, AfterValidator(_fit_for_a_header)]
HistoryDays = Annotated[
    int,
    Field(
        ge=0, le=20 * 366, description="Calendar days of history to load. Only what is missing is fetched."
    ),
]
Rate = Annotated[
    PositiveFloat,
    Field(description="Requests a second for history, at most. A rate limit lowers it for a while."),
]


class XrplSettings(SettingsTable):
    servers: Annotated[Names, AfterValidator(_socket_urls)] = Field(
        ("wss://xrplcluster.com", "wss://honeycluster.io"),
        min_length=1,
        description="rippled or Clio servers, the best first. When one fails, the next is used at once.",
    )
    history_days: HistoryDays | None = Field(
        None,
        description="Calendar days of history to load: by default 35, or none if all servers are public.",
    )
    requests_per_second: Rate = Field(
        2, description="Requests a second for history, at most. A public server gets 0.1 at most."
    )


class CryptoSettings(SettingsTable):
    exchange: Annotated[str, AfterValidator(str.lower)] = Field(
        "binance", description="The exchange's id in ccxt."
    )
    pairs: Annotated[Names, AfterValidator(_as_quoted)] = Field(
        tuple(f"{coin}/USDT" for coin in COINS), min_length=1, description="Spot pairs, as BASE/QUOTE."
    )
    url: HttpUrl | None = Field(None, description="A host in place of the exchange's own.")
    history_days: HistoryDays = 180
    requests_per_second: Rate = 5


class DukascopySettings(SettingsTable):
    url: HttpUrl = Field(HttpUrl("https://jetta.dukascopy.com/v1"), description="The root of the data API.")
    history_days: HistoryDays = 180
    requests_per_second: Rate = 2


class OandaSettings(SettingsTable):
    token: Key = Field(SecretStr(""), description="A v20 personal access token.")
    account: Key = Field(SecretStr(""), description="The account's id, such as 101-004-1234567-001.")
    url: HttpUrl = Field(
        HttpUrl("https://api-fxpractice.oanda.com"),
        description="The REST host. A live account has fxtrade in place of fxpractice.",
    )
    stream_url: HttpUrl = Field(
        HttpUrl("https://stream-fxpractice.oanda.com"),
        description="The streaming host. A live account has fxtrade in place of fxpractice.",
    )
    history_days: HistoryDays = 750
    requests_per_second: Rate = 10


class YahooSettings(SettingsTable):
    stream_url: WebsocketUrl = Field(
        WebsocketUrl("wss://streamer.finance.yahoo.com/?version=2"), description="The stream of live prices."
    )
    history_days: HistoryDays = 12 * 365
    requests_per_second: Rate = 0.5


class AlpacaSettings(SettingsTable):
    key: Key = Field(SecretStr(""), description="The API key's id.")
    secret: Key = Field(SecretStr(""), description="The API key's secret.")
    url: HttpUrl = Field(HttpUrl("https://data.alpaca.markets"), description="The market data host.")
    stream_url: WebsocketUrl = Field(
        WebsocketUrl("wss://stream.data.alpaca.markets/v2/iex"),
        description="The stream of live prices. A paid plan has sip in place of iex.",
    )
    history_source: Literal["sip", "iex"] = Field(
        "sip", description="Where daily bars come from: all US exchanges (sip), or IEX alone."
    )
    trade_symbols: int = Field(
        30, ge=0, description="How many symbols stream trades (the free plan's limit); the rest, minute bars."
    )
    history_days: HistoryDays = 12 * 365
    requests_per_second: Rate = 3


class FeedSettings(SettingsTable):
    pairs_file: Path | None = Field(
        None, description="A table with a `pair` column, in place of the 19 pairs of the FX paper."
    )
    symbols_file: Path | None = Field(
        None, description="A table with a `symbol` column, in place of the 44 default US stocks."
    )
    timeout_seconds: PositiveFloat = Field(
        20, description="How long a server may take to answer, or a stream stay silent, before it is dropped."
    )
    retry_seconds: PositiveFloat = Field(
        1, description="The first wait after a failure. It doubles, up to 60 times this."
    )
    crypto: CryptoSettings = Field(CryptoSettings(), description="Crypto pairs without a key.")
    xrpl: XrplSettings = Field(XrplSettings(), description="The XRP Ledger.")
    dukascopy: DukascopySettings = Field(DukascopySettings(), description="FX without a key.")
    oanda: OandaSettings = Field(OandaSettings(), description="FX with an OANDA account.")
    yahoo: YahooSettings = Field(YahooSettings(), description="US stocks without a key.")
    alpaca: AlpacaSettings = Field(AlpacaSettings(), description="US stocks with an Alpaca account.")
