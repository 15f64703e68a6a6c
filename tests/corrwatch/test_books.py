"""Portfolio risk, context and the brief, against pandas."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from analytics.equity.states import Clustering, fit_states
from connectors.errors import InputError
from corrwatch.archive import Archive
from corrwatch.brief import brief_of, markdown
from corrwatch.clock import DAY, to_date, to_day
from corrwatch.context import aftermaths, standings
from corrwatch.markets.equity.load import load as load_epochs
from corrwatch.markets.weights import read_weights
from tests.support.product import Corrwatch
from tests.support.simulated import load, rows_of, settings_for

ODD = "<b>*X*"
STOCKS = {"BANK1": 0.4, "BANK2": 0.3, "FUEL1": 0.2, "CHIP1": -0.25, "GRID1": 0.1, "GONE": 0.05}
PAIRS = {"AUD/NZD": 0.5, "AUD/USD": -0.3, "CHF/EUR": 0.4, "EUR/GBP": 0.2}
WATCHES = {"book": {"market": "equity", "positions": STOCKS, "states": 3}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("books") / "data"
    load("equity", rows_of("equity"), settings_for(folder, watches=WATCHES))
    return folder


@pytest.fixture(scope="module")
def readings(folder):
    with Archive(folder) as archive:
        return archive.watch("book").records.readings()


@pytest.fixture(scope="module")
def returns():
    rows = rows_of("equity").to_pandas().dropna(subset="adj_close")
    return np.log(rows.pivot(index="date", columns="symbol", values="adj_close")).diff()


def volatility(weights, covariance):
    return float(np.sqrt(252 * weights @ covariance @ weights))


@pytest.mark.parametrize("back", [1, 10, 60])
def test_a_stock_book_s_risk(back, folder, readings, returns):
    reading, day = readings[-back].reading, to_date(readings[-back].day)
    weights = pd.Series(STOCKS).drop("GONE")
    known = returns.loc[:day, weights.index]
    now, before = known[-20:], known[-251:-1]
    scale, total = np.outer(now.std(), now.std()), volatility(weights, now.cov())
    expected = {
        "portfolio_volatility": total,
        "diversification_ratio": weights.abs() @ now.std() * np.sqrt(252) / total,
        "usual_portfolio_volatility": volatility(weights, before.cov()),
        "correlation_effect": total - volatility(weights, before.corr() * scale),
        "unpriced_share": 0.05 / 1.3,
        "basket_return": weights @ np.expm1(known.iloc[-1]),
    }
    assert {key: reading.values[key] for key in expected} == pytest.approx(expected, rel=1e-6)
    shares = weights * (now.cov() @ weights) / (weights @ now.cov() @ weights)
    assert reading.series["risk_contribution"] == pytest.approx(shares.to_dict(), rel=1e-6)
    assert list(reading.series["risk_contribution"]) == list(shares.sort_values(ascending=False).index)


def test_the_stressed_volatility_takes_the_top_state_s_correlations(folder, readings, returns):
    values = readings[-1].reading.values
    epochs = load_epochs(
        folder, end=date.fromisoformat(values["model_date"]) - pd.Timedelta(days=1), watch="book"
    )
    top = fit_states(epochs.factors, Clustering(k=3)).labels == 3
    mean = np.mean(
        [returns.loc[: day.item(), list(epochs.symbols)][-20:].corr() for day in epochs.dates[top]], axis=0
    )
    weights, sds = pd.Series(STOCKS)[list(epochs.symbols)], returns[list(epochs.symbols)][-20:].std()
    assert values["stressed_volatility"] == pytest.approx(
        volatility(weights, mean * np.outer(sds, sds)), rel=1e-3
    )


def test_an_fx_book_s_risk_with_a_pair_that_is_turned_round(loaded):
    settings = settings_for(loaded("fx"), watches={"cash": {"market": "fx", "positions": PAIRS}})
    load("fx", rows_of("fx")[:0], settings)
    prices = rows_of("fx").to_pandas().pivot(index="time", columns="pair", values="close")
    prices["CHF/EUR"] = 1 / prices["EUR/CHF"]
    bars = np.log(prices[list(PAIRS)]).diff().loc["2021-06-15"]
    with Archive(settings.data_dir) as archive:
        stored = archive.watch("cash")
        values = stored.records.get(to_day(date(2021, 6, 15))).reading.values
        shock = next(one.alert for one in stored.alerts.between(to_day(date(2021, 5, 12))))
    assert values["portfolio_volatility"] == pytest.approx(
        volatility(pd.Series(PAIRS), bars.T @ bars), rel=1e-5
    )
    assert "On 2021-05-11 the book's volatility was" in shock.summary


def test_context_looks_at_nothing_later(readings, returns):
    shown, day = settings_for("").watch("equity").kind.presentation, readings[-12].day
    similar = [readings[100].day, readings[200].day, readings[-20].day]
    assert standings(shown, readings, day) == standings(shown, readings[:-11], day)
    assert aftermaths(readings, day, similar) == aftermaths(readings[:-11], day, similar)

    gains = np.expm1(returns[list(STOCKS)[:-1]]) @ pd.Series(STOCKS).drop("GONE")
    gains = gains.loc[to_date(readings[0].day) : to_date(day)]
    for found, cases in zip(aftermaths(readings, day, similar), (similar, similar[:2]), strict=True):
        after = (np.log1p(gains).rolling(found.days).sum().pipe(np.expm1)).shift(-found.days)
        swings = np.sqrt(252 * (gains**2).rolling(found.days).mean()).shift(-found.days)
        dates = [to_date(one) for one in cases]
        expected = len(cases), after[dates].median(), after.median(), swings[dates].median(), swings.median()
        assert (
            found.cases,
            found.gain,
            found.usual_gain,
            found.volatility,
            found.usual_volatility,
        ) == pytest.approx(expected)


def test_percentiles_and_extremes(readings):
    shown = settings_for("").watch("equity").kind.presentation
    series = pd.Series({to_date(one.day): one.reading.values["mean_correlation"] for one in readings})
    said = 0
    for place in range(30, len(readings), 7):
        [found] = [
            one for one in standings(shown, readings, readings[place].day) if one.key == "mean_correlation"
        ]
        earlier, value = series[:place], series.iloc[place]
        assert found.percentile == pytest.approx((earlier < value).mean())
        if found.extreme and "highest since" in found.extreme:
            assert found.extreme.endswith(str(earlier[earlier >= value].index[-1]))
            said += 1
    assert said


def test_the_brief_tells_of_a_crash_and_knows_nothing_of_it_the_day_before(folder):
    environment = {"watches": json.dumps(WATCHES)}
    corrwatch = Corrwatch(folder.parent, **environment)
    crash = next(
        row
        for row in corrwatch.export("alerts")[::-1]
        if row["alert"] == "equity_turbulence" and row["watch"] == "book"
    )
    assert "The book's volatility is" in crash["summary"]
    day = date.fromisoformat(crash["time"][:10])
    text = corrwatch("brief", "book", "Book", "--date", day).stdout
    assert f"**book**: A turbulent close (critical), opened {day}. Turbulence is" in text
    assert text.count("The book's volatility is") == 1
    assert "3.8% of the weights had no prices" in text
    before = json.loads(corrwatch("brief", "book", "--json", "--date", day - pd.Timedelta(days=1)).stdout)
    assert "equity_turbulence" not in [one["alert"] for one in before["alerts"]]
    now = corrwatch("brief").stdout
    assert "No service is running" in now and "Its latest reading is of 2021-09-30" in now
    assert list(corrwatch.export("book")[0])[-3:] == [
        "portfolio_volatility",
        "stressed_volatility",
        "diversification_ratio",
    ]


def test_names_stay_text_in_the_brief(folder):
    settings = settings_for(
        folder, watches={"odd_": {"market": "equity", "include": ["BANK1", "BANK2", ODD]}}
    )
    with Archive(folder) as archive:
        html = MarkdownIt().render(
            markdown(brief_of(archive, settings, [settings.watch("odd_")], 20_000 * DAY, None))
        )
    assert "<strong>odd_</strong>" in html and "&lt;b&gt;*X*" in html


@pytest.mark.parametrize(
    ("text", "capital"),
    [
        ("symbol,weight\nA,0.5\nB,−0.2\nC,0.3\n", 1),
        ("Ticker;Weight (%)\nA;50,0\nB;-20\nC;30\n", 1),
        ("My book\n\nticker\tweight\nA\t50%\nB\t-20 %\nC\t30.0%\n\nTotal\t60%\n", 1),
        ("symbol,percent\nA,25\nB,-10\nC,15\n", 2),
        ('symbol,market value\nA,"$300,000.00"\nB,($200000)\nC,300000\nA,200000\n,600000\n', 1),
        ("symbol,weight\nA,5000\nB,-2000\nC,3000\nCash,14000\n", 2),
        ("symbol,amount\nA,5000\nB,-2000\nC,3000\nCash & equivalents,-1000\n", 0.5),
        ("symbol,side,amount\nA,Long,5000\nB,Short,2000\nC,,3000\n", 1),
        ("symbol,L/S,weight\nA,L,0.5\nB,S,-0.2\nC,L,0.3\n", 1),
        ("symbol,amount\nA,5000\nC,3000\nTotal long,8000\nB,-2000\nGrand Total,10000\n", 1),
        ("symbol,amount\nA,5000\nB,-2000\nC,3000\nTOTAL,10000\n", 1),
        ("symbol,% of portfolio\nA,0.5\nB,-0.2\nC,0.3\n", 1),
        ("symbol,percent\nA,0.5%\nB,-0.2%\nC,0.3%\n", 100),
    ],
    ids=[
        *("shares", "adding up to 100", "signs and a total", "percent", "amounts in lots", "cash", "margin"),
        *(
            "sides",
            "sides and signs",
            "subtotals",
            "a gross total",
            "a spreadsheet's percent",
            "a small book",
        ),
    ],
)
def test_weights_as_people_save_them(text, capital, tmp_path):
    (tmp_path / "book.csv").write_text(text)
    assert read_weights(tmp_path / "book.csv") == pytest.approx(
        {"A": 0.5 / capital, "B": -0.2 / capital, "C": 0.3 / capital}
    )


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("symbol,weight\nA,20\nB,15\nC,5\n", "may be percentages or amounts"),
        ("symbol,quantity\nA,200\nB,15\nC,5\n", "has no column weight"),
        ("symbol,weight\nA,20%\nB,0.15\nC,5%\n", "write them all alike"),
        ("symbol,weight\nA,0.2\nB,\nC,0.5\n", "B has no weight"),
        ("symbol,weight\nA,0.2\nB,lots\nC,0.5\n", "cannot read 'lots'"),
        ("symbol,weight\nA,0\nB,0\nC,0\n", "are all 0"),
        ("symbol;amount\nA;1.500\nB;750\n", "may mark decimals or thousands"),
        ("symbol,percent\nA,0.2\nB,0.3\n", "may be shares of 1"),
        ("symbol,amount\nA,$200\nB,¥30000\n", "all in one currency"),
        ("symbol,side,amount\nA,long,-200\nB,short,300\n", "is negative, and its side is long"),
        ("symbol,side,amount\nA,hedge,200\nB,short,300\n", "write long or short"),
    ],
)
def test_weights_that_could_be_misread_are_refused(text, why, tmp_path):
    (tmp_path / "book.csv").write_text(text)
    with pytest.raises(InputError, match=why):
        read_weights(tmp_path / "book.csv")
