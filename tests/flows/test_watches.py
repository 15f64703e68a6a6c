"""Named markets and watches: each is measured as if it were alone."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from connectors.errors import InputError
from connectors.simulator.equity import SECTORS
from corrwatch.adoption import advice
from corrwatch.archive import Archive
from corrwatch.diagnosis import describe_market
from corrwatch.markets.equity.load import load as load_epochs
from corrwatch.markets.fx.load import load as load_matrices
from tests.support.simulated import days_of, load, results, rows_of, settings_for

BANKS = [symbol for symbol, sector in SECTORS.items() if sector == "Financials"]
PAIRS = sorted(rows_of("fx")["pair"].unique().to_pylist())
WALLETS = sorted(days_of("xrp")[0]["source"].unique().to_pylist())

BASKETS = [
    ("equity", {"include": [symbol.lower() for symbol in BANKS], "states": 3}),
    ("equity", {"exclude": BANKS}),
    # A pair that is merely not included can still confirm a jump, which an excluded one cannot.
    ("fx", {"include": PAIRS[:4], "baseline_days": 70, "lone_jump": 0}),
    ("fx", {"exclude": PAIRS[4:]}),
    ("xrp", {"exclude": WALLETS[:3]}),
]


def start(market, folder, **tables):
    """Measure what a start would, and return how many days that was."""
    return load(market, rows_of(market)[:0], settings_for(folder, **tables))[1]


@pytest.mark.parametrize(("market", "basket"), BASKETS)
def test_a_watch_gives_what_a_market_of_only_its_basket_would(market, basket, loaded, reference, tmp_path):
    folder, added = loaded(market), {"watches": {"mine": {"market": market, **basket}}}
    ahead = 21 if market == "xrp" else 0  # Its 20 Sundays, and the newest once more.
    assert start(market, folder, **added) == len(days_of(market)) + ahead
    load(market, rows_of(market), settings_for(tmp_path / "alone", **{market: basket}))
    assert results(folder, "mine", **added) == results(tmp_path / "alone", market)
    assert results(folder, "mine", **added) != results(folder, market) == results(reference(market), market)


def test_adding_changing_and_removing_a_watch_measures_no_other(loaded):
    folder, days = loaded("fx"), len(days_of("fx"))
    first, second = ({"market": "fx", "include": pairs} for pairs in (PAIRS[:4], PAIRS[1:]))
    assert start("fx", folder, watches={"a": first}) == days
    assert start("fx", folder, watches={"a": first, "b": second}) == days
    assert start("fx", folder, watches={"a": first | {"baseline_days": 70}, "b": second}) == days
    assert (
        start(
            "fx", folder, watches={"b": second | {"include": PAIRS[:0:-1], "severity": {"fx_anomaly": "off"}}}
        )
        == 0
    )


def test_report_settings_change_no_reading(loaded):
    assert start("equity", loaded("equity"), equity={"report_power_map": 1, "report_max_states": 3}) == 0


@pytest.mark.parametrize("keep", [None, 10], ids=["all facts", "pruned"])
def test_a_watch_that_was_away_catches_up_when_it_is_added_again(keep, reference, tmp_path):
    days, twin = days_of("fx"), {"watches": {"twin": {"market": "fx"}}}
    for part, tables in ((days[:100], twin), (days[100:], {}), ([days[0][:0]], twin)):
        load("fx", pa.concat_tables(part), settings_for(tmp_path, fx={"keep_facts_days": keep}, **tables))
    (found, _), (whole, _) = results(tmp_path, "twin", **twin), results(reference("fx"), "fx")
    assert found[:70] == whole[:70]
    assert found[-1][0] == whole[-1][0]
    assert (found == whole) == (keep is None)


def test_a_basket_that_has_no_facts_on_some_days(tmp_path):
    """Its stocks are listed late, while others trade."""
    added = {"watches": {"banks": {"market": "equity", "include": BANKS}}}
    late = [day.filter(~pc.field("symbol").isin(BANKS)) for day in days_of("equity")[:30]]
    rows = pa.concat_tables([*late, *days_of("equity")[30:]])
    load("equity", rows, settings_for(tmp_path, **added))
    load("equity", rows, settings_for(tmp_path / "alone", equity={"include": BANKS}))
    assert results(tmp_path, "banks", **added) == results(tmp_path / "alone", "equity")


def test_watches_that_need_the_same_embeddings_share_them(loaded):
    def embeddings():
        with Archive(folder) as archive:
            return archive.database.value("SELECT count(*) FROM cache WHERE slot LIKE 'member/%'")

    folder, added = loaded("xrp"), {"watches": {"few": {"market": "xrp", "regular_nodes": 20}}}
    before = embeddings()
    start("xrp", folder, **added)
    assert embeddings() == before > 0
    assert results(folder, "few", **added)[0][-1][3] == 20


def test_markets_of_one_kind_keep_their_facts_apart(reference, tmp_path):
    tables = {"markets": {"other": {"kind": "fx"}}}
    load("fx", pa.concat_tables(days_of("fx")[:10]), settings_for(tmp_path, **tables))
    load("other", rows_of("fx"), settings_for(tmp_path, **tables))
    assert results(tmp_path, "other", **tables) == results(reference("fx"), "fx")
    assert len(results(tmp_path, "fx")[0]) < 12
    with pytest.raises(InputError, match="holds fx facts for the market other"):
        load("other", rows_of("equity"), settings_for(tmp_path, markets={"other": {"kind": "equity"}}))


def test_a_watch_that_moves_to_another_market_starts_over(loaded, reference):
    folder = loaded("fx")
    start("fx", folder, watches={"mine": {"market": "fx"}})
    moved = {"markets": {"other": {"kind": "fx"}}, "watches": {"mine": {"market": "other"}}}
    load("other", pa.concat_tables(days_of("fx")[:20]), settings_for(folder, **moved))
    assert results(folder, "mine", **moved) == results(folder, "other", **moved)


def test_a_watch_that_moves_forgets_that_its_old_readings_were_pruned(tmp_path):
    days, pruned = days_of("fx"), {"fx": {"keep_facts_days": 7}}
    mine = {"market": "fx"}
    load("fx", pa.concat_tables(days[:20]), settings_for(tmp_path, **pruned, watches={"mine": mine}))
    for market, is_told in (("fx", True), ("other", False)):
        watches = {"mine": {"market": market, "baseline_days": 70}}
        settings = settings_for(tmp_path, **pruned, markets={"other": {"kind": "fx"}}, watches=watches)
        load(market, days[20], settings)
        with Archive(settings.data_dir) as archive:
            assert any("are pruned" in line for line in advice(archive, settings.watch("mine"))) == is_told


def test_a_basket_that_exclude_leaves_too_small_is_named(loaded):
    settings = settings_for(loaded("fx"), watches={"b": {"market": "fx", "exclude": PAIRS[1:]}})
    with Archive(settings.data_dir) as archive:
        assert not list(advice(archive, settings.watch("fx")))
        assert list(advice(archive, settings.watch("b"))) == [
            "After its exclude, b has 1 of the 5 pairs of fx, and a watch needs 4."
        ]


def test_symbols_without_facts_are_named(loaded):
    settings = settings_for(
        loaded("equity"), watches={"b": {"market": "equity", "include": [*BANKS, "CHIPS1"]}}
    )
    with Archive(settings.data_dir) as archive:
        lines = [line.strip() for line in describe_market(archive, settings, settings.market("equity"))]
    assert "b names CHIPS1, for which equity has no facts. Did you mean CHIP1?" in lines


def test_a_notebook_gets_a_watch_s_basket_and_settings(loaded):
    folder = loaded("equity")
    start("equity", folder, watches={"banks": {"market": "equity", "include": BANKS, "epoch": 30}})
    assert load_epochs(folder, watch="banks").factors.shape[1:] == (len(BANKS), 30)
    assert load_epochs(folder, watch="banks", epoch=25).factors.shape[1:] == (len(BANKS), 25)
    assert load_epochs(folder).factors.shape[1:] == (len(SECTORS), 20)
    with pytest.raises(InputError, match="no fx watch banks"):
        load_matrices(folder, watch="banks")


def test_wallets_without_facts_are_named_once_every_day_was_searched(tmp_path):
    def warned(settings):
        with Archive(tmp_path) as archive:
            return list(advice(archive, settings.watch("b")))

    basket = {"include": ["rSimTrader01", "rSimTradr02", "rLate"], "exclude": ["rSimTrader03", "rNobody"]}
    settings, days = settings_for(tmp_path, watches={"b": {"market": "xrp", **basket}}), days_of("xrp")
    load("xrp", pa.concat_tables(days[:3]), settings_for(tmp_path))
    assert warned(settings) == []
    start("xrp", tmp_path, watches={"b": {"market": "xrp", **basket}})
    assert warned(settings) == ["b names rLate, rNobody, rSimTradr02, for which xrp has no facts."]
    load("xrp", days[3][:1].drop_columns("destination").append_column("destination", [["rLate"]]), settings)
    assert warned(settings) == ["b names rNobody, rSimTradr02, for which xrp has no facts."]
    with Archive(tmp_path, writable=True) as archive:
        archive.watch("b", "xrp").worklist.reopen_after(0)
    assert warned(settings) == []
