import pandas as pd
import pytest

from connectors.errors import InputError
from corrwatch.backtest.events import MOST_EVENTS, read_events

BREXIT, YEN = "2016-06-23T22:00:00Z", "2022-09-22T08:00:00Z"


def read(tmp_path, text, **options):
    path = tmp_path / "events.csv"
    path.write_text(text)
    return [(event.when, event.title) for event in read_events(path, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "time,event\n2022-09-22T08:00Z,Yen\n2016-06-23T22:00Z,Brexit\n2016-06-23T22:00Z,Brexit\n",
        "My crises\n\nName;Date\nBrexit;23.06.2016 23:00 +01:00\n;\nYen;22.09.2022 08:00 UTC\n",
        "time_utc,title\n2016-06-23 22:00,Brexit\n2022-09-22 08:00,Yen\n",
        "timestamp,event\n1466719200,Brexit\n1663833600,Yen\n",
    ],
)
def test_times_as_people_write_them(text, tmp_path):
    assert read(tmp_path, text) == [(BREXIT, "Brexit"), (YEN, "Yen")]


@pytest.mark.parametrize(
    "text",
    [
        "date\n2016-06-24\n2020-02-24\n",
        "time\n24/06/2016\n24/02/2020\n",
        "date\n2016-06-24 00:00:00\n2020-02-24 00:00:00\n",
        "2016-06-24\n2020-02-24\n",
    ],
)
def test_dates_stand_for_whole_days(text, tmp_path):
    assert read(tmp_path, text) == [("2016-06-24", ""), ("2020-02-24", "")]


def test_a_row_s_time_outranks_its_date(tmp_path):
    text = "date,time,event\n2016-06-24,2016-06-23T22:00Z,Brexit\n2020-02-24,,COVID\n"
    assert read(tmp_path, text) == [(BREXIT, "Brexit"), ("2020-02-24", "COVID")]


def test_a_time_without_a_zone_is_in_the_market_s(tmp_path):
    assert read(tmp_path, "time\n2022-09-22 17:00\n", timezone="Asia/Tokyo") == [(YEN, "")]


def test_parquet(tmp_path):
    pd.DataFrame({"time": pd.to_datetime([BREXIT]), "event": ["Brexit"]}).to_parquet(tmp_path / "e.parquet")
    assert [event.when for event in read_events(tmp_path / "e.parquet")] == [BREXIT]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,event\n", "holds no event"),
        ("moment,event\n2016-06-24,Brexit\n", "'Brexit' has no value in a column named time or date"),
        ("time,event\n2016-06-23 22:00,Brexit\n", "state no time zone"),
        ("date,event\n2016-06-24,Brexit\nsoon,Next\n", "3: cannot read 'soon'"),
        ("date,event\n01/02/2016,Which\n", "cannot tell the day from the month"),
        ("time\n2016-06-23T22:00Z\n2020-02-24\n", "both the date 2020-02-24 and the time"),
        pytest.param("date\n" + "2016-06-24\n" * (MOST_EVENTS + 1), "more than 10,000 events", id="long"),
    ],
)
def test_a_faulty_list_is_refused_with_its_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
