"""Real vendors' files, checked against each other and against independently converted data."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from connectors.decoding.mapping import Mapping
from connectors.errors import InputError
from tests.connectors.files.loading import load

AAPL = [
    "yahoo_classic_AAPL.csv",
    "stooq_aapl_us_d.csv",
    "nasdaq_com_AAPL.csv",
    "alphavantage_unadjusted_AAPL_split.csv",
]


def returns(*paths):
    days = load("equity", *paths).table.to_pandas().dropna(subset="adj_close").set_index("date")
    assert set(days.symbol) == {"AAPL"}
    assert days.previous_close.isna().sum() == 1
    return np.log(days.adj_close / days.previous_close).dropna()


def test_vendors_agree_on_apples_returns_but_for_dividends(shared):
    folder = shared / "data/equity/samples"
    yahoo = pd.read_csv(folder / AAPL[0], index_col="Date", parse_dates=True)
    paid = np.log(yahoo["Adj Close"] / yahoo["Close"]).diff() > 1e-4
    series = {name: returns(folder / name).drop(paid.index[paid].date, errors="ignore") for name in AAPL}
    for first, second in combinations(series.values(), 2):
        difference = (first - second).dropna()
        assert len(difference) > 30
        assert difference.abs().max() < 1e-3
        assert first[pd.Timestamp("2020-08-31").date()] == pytest.approx(
            np.log(129.04 * 4 / 499.23), abs=1e-4
        )


def test_all_downloads_together_leave_no_seam(shared):
    folder = shared / "data/equity/samples"
    difference = returns(*(folder / name for name in AAPL)) - returns(folder / AAPL[0])
    assert difference.abs().max() < 0.005  # A dividend.


def test_yfinance_header(shared):
    path = shared / "data/equity/samples/yfinance_multiindex_AAPL.csv"
    expected = np.log(pd.read_csv(path, skiprows=[1, 2]).Close).diff().dropna()
    np.testing.assert_allclose(returns(path), expected, atol=1e-12)


def test_alpha_vantage_gives_its_split(shared):
    rows = load("equity", shared / "data/equity/samples" / AAPL[3]).rows
    assert [row for row in rows if "split" in row] == [{"date": "2020-08-31", "symbol": "AAPL", "split": 4}]


@pytest.mark.parametrize(
    ("sample", "reference", "options", "tolerance"),
    [
        ("DAT_ASCII_EURUSD_M1_2017.csv", "fx_5min_2017_28pairs", {}, 1e-9),
        ("DAT_ASCII_AUDUSD_M1_2022_repeated_hour.csv", "fx_5min_2022_2024_9pairs", {}, 1e-9),
        ("mt5_bars_EURUSD_M5_2022.csv", "fx_5min_2022_2024_9pairs", {"timezone": "Europe/Athens"}, 5e-5),
    ],
)
def test_bars_land_where_the_reference_has_them(shared, sample, reference, options, tolerance):
    ours = load("fx", shared / "data/fx/samples" / sample, **options).table.to_pandas()[:-1]
    theirs = pd.read_parquet(shared / f"data/fx/{reference}.parquet", filters=[("pair", "==", ours.pair[0])])
    error = (ours.price - theirs.set_index("time").close.reindex(ours.time.dt.floor("5min")).to_numpy()).abs()
    assert error.notna().mean() > 0.99
    assert (error.median() if options else error.max()) < tolerance


@pytest.mark.parametrize(
    ("sample", "rows", "time", "pair", "price"),
    [
        ("truefx_ticks_EURUSD_20160729.csv", 2000, "2016-07-29 20:56:19.214", "EUR/USD", 1.117715),
        ("dukascopy_ticks_CADJPY_20120501.csv", 3060, "2012-05-01 01:49:07.200", "CAD/JPY", 80.844),
        ("histdata_ascii_ticks_USDJPY_202601.csv", 3488, "2026-01-02 00:45:29.872", "USD/JPY", 156.662),
    ],
)
def test_last_tick(shared, sample, rows, time, pair, price):
    loaded = load("fx", shared / "data/fx/samples" / sample)
    assert loaded.tally.counts == {("used", ""): rows}
    assert loaded.rows[-1] == {"time": f"{time}000+00:00", "pair": pair, "price": pytest.approx(price)}


def test_metatrader_needs_its_zone(shared):
    with pytest.raises(InputError, match="--timezone"):
        load("fx", shared / "data/fx/samples/mt5_bars_EURUSD_M5_2022.csv", topic_timezone="UTC")


def test_raw_rippled_files_equal_the_payments_export(shared):
    folder = shared / "data/xrp/samples"
    raw = load("xrp", folder / "mainnet", folder / "other").table.drop_columns("ledger").drop_null()
    assert len(raw) == 173
    assert raw == load("xrp", folder / "expected.csv").table.drop_columns("ledger")


def test_json_by_mapping(shared):
    path = shared / "data/equity/samples/polygon_ws_messages.jsonl"
    with pytest.raises(InputError, match="map them in the settings"):
        load("equity", path)
    mapping = Mapping({"symbol": "sym", "price": "p", "time": "t", "conditions": "c"})
    tally = load("equity", path, mapping=mapping).tally
    assert tally.total("ignored") == tally.total() == path.read_text().count('"ev"')
