import pytest

from connectors.errors import InputError
from corrwatch.settings.service import load_settings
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
    settings = load_settings(file)
    assert (settings.listen, settings.fx.baseline_days) == ("127.0.0.1:1", 100)
    assert settings.fx.aliases == {"Cable": "GBP/USD"}


def test_the_environment_overrules_the_file_key_by_key(file, monkeypatch):
    file.write_text(CLEAN + '[kafka.properties]\nsasl.username = "me"\nenable.idempotence = true\n')
    monkeypatch.setenv("CORRWATCH_FX__BASELINE_DAYS", "90")
    monkeypatch.setenv("CORRWATCH_FX__INCLUDE", "EUR/USD, USD/JPY")
    monkeypatch.setenv("CORRWATCH_KAFKA__PROPERTIES__SASL_PASSWORD", "007")
    settings = load_settings(file)
    assert (settings.fx.baseline_days, settings.fx.include) == (90, ("EUR/USD", "USD/JPY"))
    assert settings.fx.aliases == {"Cable": "GBP/USD"}
    assert settings.kafka.client_config() == {
        "bootstrap.servers": "127.0.0.1:9092",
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
    settings = load_settings(file)
    assert (settings.kafka.brokers, settings.fx.include) == ("a:1,b:2", ("EUR/USD", "USD/JPY"))
    assert settings.fx.fields == {"time": "T", "price": "1"}
    assert settings.fx.where == {"meta.live": "true", "type": "1"}


def test_a_misspelt_variable_is_named_without_its_value(monkeypatch, caplog):
    monkeypatch.setenv("CORRWATCH_FEEDS_OANDA_TOKEN", "s3cret")
    monkeypatch.setenv("CORRWATCH_FEEDS__OANDA__ACCOUNT", "101")
    monkeypatch.setenv("CORRWATCH_CONFIG", "corrwatch.toml")
    load_settings()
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
        load_settings(file)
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
