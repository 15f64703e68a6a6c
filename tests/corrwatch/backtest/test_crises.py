"""The README's table of what the alerts catch, on real history and model-labelled crises."""

import json
from pathlib import Path

import pytest

from tests.support.product import Corrwatch
from tests.support.servers import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]

MANUAL = ROOT / "README.md"
FX = {
    "FX, 7 pairs": "fx/fx_5min_2015_2016_7pairs",
    "FX, 28 pairs": "fx/fx_5min_2017_28pairs",
    "FX, 9 pairs": "fx/fx_5min_2022_2024_9pairs",
}


@pytest.fixture
def turbulence(shared, tmp_path):
    """The result of the kind's first alert on one history, once it is found to be the manual's."""

    def run(label, market, file, crises, **settings):
        corrwatch = Corrwatch(tmp_path / Path(file).name, **settings)
        corrwatch("backfill", market, shared / f"data/{file}.parquet")
        events = shared / f"data/crises/{crises}.csv"
        row, *_ = json.loads(corrwatch("backtest", market, "--events", events, "--json").stdout)
        line = next(line for line in MANUAL.read_text().splitlines() if line.startswith(f"| {label}"))
        assert line.strip("| ").split(" | ")[1:] == [
            f"{row['armed_years']:.1f}",
            f"{row['notices_per_year']:.1f}",
            f"{row['share_up']:.1%}",
            f"{row['caught']} of {row['caught'] + len(row['missed'])}",
            str(row["volatility_rule"]["caught"]),
        ]
        return row

    return run


def test_fx(turbulence):
    rows = [turbulence(label, "fx", file, "fx") for label, file in FX.items()]
    caught, notices, years = (
        sum(map(figure, rows))
        for figure in (
            lambda row: row["caught"],
            lambda row: len(row["notices"]),
            lambda row: row["armed_years"],
        )
    )
    missed = {time[:10] for row in rows for time in row["missed"]}
    assert (caught, notices / years) == pytest.approx((17, 7), abs=1)
    assert caught + len(missed) == 20
    assert not missed & {"2016-11-09", "2024-08-05"}


def test_crypto(turbulence):
    row = turbulence("Crypto", "fx", "crypto/crypto_5min_2022_2023_14pairs", "crypto", fx__calendar="24/7")
    assert row["caught"] == pytest.approx(4, abs=1)


def test_us_stocks(turbulence):
    row = turbulence("S&P 500", "equity", "equity/sp500_adj_close_2011q4_2023", "equity")
    assert (row["caught"], row["notices_per_year"]) == pytest.approx((10, 3.5), abs=1)


@pytest.mark.parametrize(
    ("label", "file", "exchange"),
    [
        ("64 FTSE", "ftse100_adj_close_2000_2023", "XLON"),
        ("31 ETFs", "cross_asset_etf_adj_close_2006_2026", "XNYS"),
    ],
)
def test_other_baskets(label, file, exchange, turbulence):
    assert not turbulence(label, "equity", f"equity/{file}", "equity", equity__exchange=exchange)["not_armed"]
