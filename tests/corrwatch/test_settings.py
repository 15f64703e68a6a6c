import pytest

from connectors.errors import InputError
from corrwatch.settings.loading import load_settings
from flows.markets import KINDS
from tests.support.product import Corrwatch

CLEAN = 'listen = "127.0.0.1:1"\n[fx]\nbaseline_days = 100\naliases = {Cable = "GBP/USD"}\n'


@pytest.fixture
def file(tmp_path):
    return tmp_path / "corrwatch.toml"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace("[fx]", "[FX]").replace("baseline_days", "Baseline_Days").encode(),
    ],
    ids=["bom", "utf-16", "crlf", "case"],
)
def test_a_file_reads_the_same_however_it_was_saved(content, file):
    file.write_bytes(content)
    settings = load_settings(KINDS, file)
    assert (settings.listen, settings.market("fx").settings.baseline_days) == ("127.0.0.1:1", 100)
    assert settings.market("fx").settings.aliases == {"Cable": "GBP/USD"}


def test_the_environment_overrules_the_file_key_by_key(file, monkeypatch):
    file.write_text(
        CLEAN + '[kafka.properties]\nsasl.username = "me"\nenable.idempotence = true\nlog_level = 3\n'
    )
    monkeypatch.setenv("CORRWATCH_FX__BASELINE_DAYS", "90")
    monkeypatch.setenv("CORRWATCH_FX__INCLUDE", "EUR/USD, USD/JPY")
    monkeypatch.setenv("CORRWATCH_KAFKA__PROPERTIES__SASL_PASSWORD", "007")
    settings = load_settings(KINDS, file)
    assert (settings.market("fx").settings.baseline_days, settings.market("fx").settings.include) == (
        90,
        ("EUR/USD", "USD/JPY"),
    )
    assert settings.market("fx").settings.aliases == {"Cable": "GBP/USD"}
    assert settings.kafka.client_config() == {
        "bootstrap.servers": "127.0.0.1:9092",
        "log_level": "3",
        "sasl.username": "me",
        "sasl.password": "007",
        "enable.idempotence": "true",
    }
    assert "007" not in repr(settings.kafka)


def test_lists_and_tables_may_be_written_in_the_other_usual_ways(file, monkeypatch):
    file.write_text(
        "[kafka]\nbrokers = ['a:1', 'b:2']\n"
        "[fx]\nfields = {Time = 'T', price = 1}\nwhere = {meta.live = true, type = 1}"
    )
    monkeypatch.setenv("CORRWATCH_FX__INCLUDE", '["EUR/USD", "USD/JPY"]')
    settings = load_settings(KINDS, file)
    assert (settings.kafka.brokers, settings.market("fx").settings.include) == (
        "a:1,b:2",
        ("EUR/USD", "USD/JPY"),
    )
    assert settings.market("fx").settings.fields == {"time": "T", "price": "1"}
    assert settings.market("fx").settings.where == {"meta.live": "true", "type": "1"}


def test_a_misspelt_variable_is_named_without_its_value(monkeypatch, caplog):
    monkeypatch.setenv("CORRWATCH_FEEDS_OANDA_TOKEN", "s3cret")
    monkeypatch.setenv("CORRWATCH_FEEDS__OANDA__ACCOUNT", "101")
    monkeypatch.setenv("CORRWATCH_CONFIG", "corrwatch.toml")
    load_settings(KINDS)
    assert caplog.messages == [
        "CORRWATCH_FEEDS_OANDA_TOKEN is not a setting, and is ignored. "
        "Did you mean CORRWATCH_FEEDS__OANDA__TOKEN?"
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fx]\nbaseline_day = 3", "no setting fx.baseline_day. Did you mean baseline_days?"),
        ("datadir = 'x'", "no setting datadir. Did you mean data_dir?"),
        ("[xrp]\nmembers = 'many'", "xrp.members: Input should be a valid integer"),
        ("listen = '9464'", "listen: write it as host:port"),
        ("[alerts.severity]\nfx = 'off'", "there is no such alert"),
        ("[fx]\ntimezone = 'EST5'", "'EST5' is not a time zone"),
        ("[fx]\nevents = 'absent.csv'", "fx.events: Path does not point to a file"),
        ("My settings\n[fx]", "line 1"),
        ("[fx]\nbad_print = 0,05", "line 2"),
        ("[fx]\nbad_print = 0.05\n[FX]\nbad_print = 0.06", "twice"),
    ],
)
def test_a_fault_is_named(text, message, file):
    file.write_text(text)
    with pytest.raises(InputError) as refusal:
        load_settings(KINDS, file)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["backfill", "fx", "absent.csv"], "absent.csv"),
        (["backfill", "fx", "wrong.csv"], "wrong.csv"),
        (["--config", "absent.toml", "export", "fx"], "absent.toml"),
        (["--config", "wrong.toml", "run"], "there is no setting colour"),
        (["export", "fx"], "There is no archive"),
    ],
)
def test_a_command_refuses_in_one_line(arguments, message, tmp_path):
    (tmp_path / "wrong.csv").write_text("time,pair,colour\n2024-01-02T00:00:00Z,EUR/USD,red\n")
    (tmp_path / "wrong.toml").write_text("colour = 'red'")
    refusal = Corrwatch(tmp_path)(*arguments, check=False)
    [line] = refusal.stderr.splitlines()
    assert (refusal.returncode, message in line) == (1, True)


WATCHES = """
[markets.crypto]
kind = "fx"
calendar = "24/7"

[markets.London]
Kind = "equity"
exchange = "XLON"

[equity]
epoch = 30
exclude = ["TSLA"]

[watches.banks]
market = "equity"
include = ["JPM", "bac", "BRK-B"]
states = 4
severity = {equity_transition = "off"}

[xrp]
enabled = false

[watches.wallets]
market = "xrp"
"""


def test_a_watch_inherits_from_its_market_and_a_market_from_its_kind(file, monkeypatch):
    file.write_text(WATCHES)
    monkeypatch.setenv("CORRWATCH_WATCHES__BANKS__STATES", "3")
    monkeypatch.setenv("CORRWATCH_MARKETS__CRYPTO__INCLUDE", "doge-usdt,ETH/BTC")
    settings = load_settings(KINDS, file)
    assert list(settings.watches) == ["fx", "equity", "banks", "crypto", "london"]
    topics = [market.settings.native_topic for market in settings.markets.values()]
    assert topics == ["fx.quotes", "equity.ticks", "crypto.quotes", "london.ticks"]
    assert settings.watch("crypto").settings.basket.include == {"DOGE/USDT", "ETH/BTC"}
    banks = settings.watch("Banks").settings
    assert (banks.epoch, banks.states, settings.watch("london").settings.epoch) == (30, 3, 20)
    assert (banks.basket.include, banks.basket.exclude) == ({"JPM", "BAC", "BRK.B"}, {"TSLA"})
    severities = [
        settings.severity(watch, alert)
        for watch in ("equity", "banks")
        for alert in ("equity_stress", "equity_transition")
    ]
    assert severities == ["critical", "info", "info", None]


def test_the_environment_gives_named_markets_and_watches_their_tables_as_json(file, monkeypatch):
    file.write_text(WATCHES + "[watches.book]\nmarket = 'london'")
    monkeypatch.setenv("CORRWATCH_MARKETS__LONDON__ALIASES", '{"Shell": "SHEL"}')
    monkeypatch.setenv("CORRWATCH_WATCHES__BOOK__POSITIONS", '{"BP": 1, "SHEL": 1, "HSBA": -1}')
    monkeypatch.setenv("CORRWATCH_WATCHES__BOOK__SEVERITY", '{"equity_stress": "off"}')
    monkeypatch.setenv("CORRWATCH_WATCHES__BOOK__EXCLUDE", "7203")
    book = load_settings(KINDS, file).watch("book")
    assert book.market.settings.aliases == {"Shell": "SHEL"}
    assert (book.settings.include, book.settings.exclude) == (("BP", "SHEL", "HSBA"), ("7203",))
    assert book.severities == {"equity_stress": "off"}


def test_a_weights_file_gives_the_basket(file, tmp_path):
    (tmp_path / "book.csv").write_text("Ticker;Weight\njpm;0,5\nKO;0,3\n\nXOM;0,2\n")
    file.write_text(f"[watches.book]\nmarket = 'equity'\nweights = '{tmp_path / 'book.csv'}'")
    assert load_settings(KINDS, file).watch("book").settings.basket.include == {"JPM", "KO", "XOM"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[watches.fx]\nmarket = 'fx'", "watches.fx: a market is called fx already"),
        ("[markets.xrp]\nkind = 'xrp'", "markets.xrp: a market is called xrp already"),
        ("[markets.a]\nkind = 'fx'\n[watches.A]\nmarket = 'fx'", "watches.a: a market is called a already"),
        ("[watches.alerts]\nmarket = 'fx'", "the name alerts is reserved"),
        ("[watches.'my book']\nmarket = 'fx'", "a name has up to 40 letters"),
        ("[markets.bonds]\nkind = 'bond'", "markets.bonds.kind must be one of fx, equity, xrp"),
        (
            "[markets.a]\nkind = 'fx'\ncalender = '24/7'",
            "no setting markets.a.calender. Did you mean calendar?",
        ),
        ("[watch.a]\nmarket = 'fx'", "no setting watch. Did you mean watches?"),
        ("[watches.a]\nstates = 4", "watches.a needs a market"),
        ("[watches.a]\nmarket = 'equities'", "there is no market equities. Did you mean equity?"),
        ("[watches.a]\nmarket = 'equity'\nstate = 4", "no setting watches.a.state. Did you mean states?"),
        ("[watches.a]\nmarket = 'equity'\nweight = 'b.csv'", "Did you mean weights?"),
        ("[watches.a]\nmarket = 'equity'\nexchange = 'XLON'", "exchange acts while rows are read"),
        ("[watches.a]\nmarket = 'equity'\ninclude = []", "the basket is empty"),
        ("[watches.a]\nmarket = 'equity'\ninclude = ['A', 'a', 'B']", "needs 3 symbols, and this has 2"),
        (
            "[watches.a]\nmarket = 'fx'\ninclude = ['EURUSD', 'USDEUR', 'USDJPY']",
            "needs 4 pairs, and this has 2",
        ),
        ("[watches.a]\nmarket = 'fx'\ninclude = ['gold']", "'gold' is not a"),
        (
            "[equity]\ninclude = ['A', 'B', 'C']\n[watches.a]\nmarket = 'equity'\ninclude = ['A', 'B', 'D']",
            "equity keeps no facts for D",
        ),
        ("[watches.a]\nmarket = 'equity'\npositions = 5", "watches.a.positions: Input should be a valid"),
        ("[markets.a]\nkind = 'fx'\naliases = '{a: b}'", "markets.a.aliases: write a table as JSON"),
        ("[watches.a]\nmarket = 'xrp'\nmin_drops = 1", "xrp keeps nothing under 10000"),
        ("[watches.a]\nmarket = 'fx'\nseverity = {equity_stress = 'off'}", "there is no such alert"),
    ],
)
def test_a_fault_in_a_market_or_a_watch_is_one_line(text, message, file):
    file.write_text(text)
    with pytest.raises(InputError) as refusal:
        load_settings(KINDS, file)
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("lookup", "name", "message"),
    [
        ("watch", "bank", "There is no watch bank. Did you mean banks?"),
        ("market", "banks", "banks is a watch, and its rows belong to the market equity."),
        ("market", "xrp", "xrp is switched off"),
        ("watch", "wallets", "wallets is switched off"),
    ],
)
def test_a_wrong_name_in_a_command_is_explained(lookup, name, message, file):
    file.write_text(WATCHES)
    with pytest.raises(InputError) as refusal:
        getattr(load_settings(KINDS, file), lookup)(name)
    assert message in str(refusal.value)
