"""Which scheduled news an alert names."""

import numpy as np
import pytest

from connectors.errors import InputError
from corrwatch.markets.fx.events import read_news

HOUR = 3600 * 10**9
NOON = int(np.datetime64("2024-03-07T12:00", "ns").astype(int))


@pytest.fixture
def calendar(tmp_path):
    def read(text):
        (tmp_path / "events.csv").write_text(text)
        return read_news(tmp_path / "events.csv", reach_hours=2)

    return read


@pytest.mark.parametrize(
    ("start", "end", "pair", "title"),
    [
        (-1, 2, "EUR/GBP", "Rate decision (EUR)"),
        (-1, 2, "AUD/NZD", "Payrolls (USD)"),
        (-1, 2, "EUR/USD", "Payrolls (USD)"),
        (-1, 1, "AUD/NZD", None),
        (-2, 0, "EUR/GBP", None),
        (2, 4, "EUR/GBP", None),
    ],
)
def test_news_must_come_before_the_move_and_concern_its_currencies(calendar, start, end, pair, title):
    news = calendar(
        "time,currency,event\n2024-03-07T13:30Z,usd,Payrolls\n2024-03-07T12:00Z,EUR,Rate decision\n"
    )
    event = news.behind(NOON + start * HOUR, NOON + end * HOUR, [pair])
    assert (event and event.title) == title


@pytest.mark.parametrize("date", ["2024-03-07", "2024-03-07 00:00:00"])
def test_a_date_alone_covers_its_whole_day(calendar, date):
    news = calendar(f"date,event\n{date},Election\n")
    assert news.behind(NOON + 9 * HOUR, NOON + 11 * HOUR, ["AUD/NZD"]).title == "Election"
    assert news.behind(NOON + 12 * HOUR, NOON + 36 * HOUR, ["AUD/NZD"]) is None
    assert news.days(["AUD/NZD"]) == {NOON // (24 * HOUR)}


@pytest.mark.parametrize(
    ("column", "written", "codes"),
    [
        *(("currency", name, ["USD"]) for name in ("US Dollar", "US", "U.S.", "United States", "us dollars")),
        ("Country", "Euro Area", ["EUR"]),
        ("Country", "France", ["EUR"]),
        ("Cur.", "Swiss franc", ["CHF"]),
        ("currency", "UK; Japan", ["GBP", "JPY"]),
        ("currency", "All", ["ALL"]),
        ("currency", "", ["ALL"]),
        ("currency", "Doge", ["DOGE"]),
    ],
)
def test_a_currency_may_be_named_by_its_name_or_its_country(calendar, column, written, codes):
    news = calendar(f"date,{column},event\n2024-03-07,{written},Rates\n")
    assert [event.currency for event in news.events] == codes


def test_chinas_news_concerns_the_offshore_yuan(calendar):
    assert calendar("date,country\n2024-03-07,China\n").days(["EUR/CNH"]) == {NOON // (24 * HOUR)}


@pytest.mark.parametrize(
    "text",
    [
        "Date,Time,Event\n2024-03-07,12:00Z,Rates\n",
        "Date,Time GMT,Event\n2024-03-07,12:00,Rates\n",
        "Time GMT,Event\n2024-03-07 12:00,Rates\n",
    ],
)
def test_a_time_of_day_is_kept_however_its_column_is_laid_out(calendar, text):
    assert [(event.start, event.end) for event in calendar(text).events] == [(NOON, NOON)]


@pytest.mark.parametrize("spacing", [7, 45])
def test_a_calendar_does_not_cover_a_year_that_it_lacks(calendar, spacing):
    days = np.arange("2014-01-01", "2019-01-01", dtype="datetime64[D]")
    listed = [day for day in days[::spacing].tolist() if day.year in (2015, 2017)]
    covered = calendar("\n".join(["date", *map(str, listed)])).covers(days.astype(int), ["EUR/USD"])
    for day, is_covered in zip(days.tolist(), covered, strict=True):
        assert is_covered == (min(abs(day - one).days for one in listed) <= spacing), day


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("when,event\ntoday,Payrolls\n", "'Payrolls' has no value in a column named time or date"),
        ("time,event\n2024-03-07T12:00Z,Rates\nsoon,Payrolls\n", "line 3"),
        ("date,event\n2024-03-07T22:00:00-04:00,Rates\n", "has a time of day; name that column time"),
        ("Date,Time (ET),Event\n2024-03-07,08:30,Payrolls\n", "add UTC to the column's name"),
        ("time,event\n", "holds no event"),
    ],
)
def test_a_faulty_calendar_is_refused_in_one_line(calendar, text, message):
    with pytest.raises(InputError, match=message):
        calendar(text)
