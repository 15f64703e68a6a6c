from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from connectors.decoding.columns import UNREADABLE, Labels, floats, integers, names, present
from connectors.decoding.sessions import sessions
from connectors.decoding.times import dates, times
from connectors.errors import InputError
from tests.support.decoding import ns

MOMENT = ns("2024-03-01T14:30:00.250Z")
SPELLINGS = [
    "2024-03-01T14:30:00.25Z",
    "2024-03-01 09:30:00.250000000-05:00",
    "2024-03-01T15:30:00.250+0100",
    "2024-03-01t14:30:00.25z",
    " 2024-03-01T14:30:00.250 ",
    "1709303400.25",
    "1709303400250",
    "1709303400250000",
    "1709303400250000000",
]
NO_TIMES = ["", "soon", "2024-02-30T00:00:00Z", "2024-03-01T25:00:00", "9999-01-01T00:00:00Z", "-5", "1e30"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_time_alone(spelling):
    assert times(pa.array([spelling])).tolist() == [MOMENT]


def test_times_mixed_with_faults():
    column = pa.array([*SPELLINGS, *NO_TIMES, None] * 20)
    assert times(column).tolist() == ([MOMENT] * len(SPELLINGS) + [UNREADABLE] * (len(NO_TIMES) + 1)) * 20


@pytest.mark.parametrize(
    "column",
    [
        pa.array([MOMENT // 10**6]),
        pa.array([MOMENT / 10**9]),
        pa.array([MOMENT], pa.uint64()),
        pa.array([MOMENT // 10**6], pa.timestamp("ms", "Asia/Tokyo")),
        pa.array([datetime.fromisoformat("2024-03-01T09:30:00.250")]),
        pa.array(["2024-03-01 09:30:00.25"], pa.large_string()).dictionary_encode(),
    ],
)
def test_typed_times_and_the_zone_of_naive_ones(column):
    assert times(column, "America/New_York").tolist() == [MOMENT]


def test_a_local_time_that_is_skipped_or_repeated_is_not_guessed():
    column = pa.array(["2024-03-10 02:30", "2024-11-03 01:30", "2024-11-03 02:30"])
    assert times(column, "America/New_York").tolist() == [UNREADABLE, UNREADABLE, ns("2024-11-03T07:30Z")]


def test_dates_keep_their_own_clock():
    day = (date(2024, 3, 1) - date(1970, 1, 1)).days
    tokyo_midnight = pa.array([ns("2024-03-01T00:00+09:00")], pa.timestamp("ns", "Asia/Tokyo"))
    for column in (tokyo_midnight, pa.array([date(2024, 3, 1)]), pa.array([20240301])):
        assert dates(column).tolist() == [day]
    assert (
        dates(pa.array(["2024-03-01", "03/01/2024", "2024-02-30", None])).tolist() == [day] + [UNREADABLE] * 3
    )


def test_numbers():
    np.testing.assert_array_equal(floats(pa.array(["0.1", "1,5", "+2", "x"])), [0.1, np.nan, 2, np.nan])
    assert floats(pa.array([Decimal("1.08345")])).tolist() == [1.08345]
    assert np.isnan(floats(pa.array([True]))).all()
    assert integers(pa.array([str(10**17 - 1), "9" * 19, "0x10"])).tolist() == [10**17 - 1] + [UNREADABLE] * 2
    assert integers(pa.array([5.0, 1e17, np.nan])).tolist() == [5, UNREADABLE, UNREADABLE]
    assert present(pa.array(["", " ", "NaN", None, "x"])).tolist() == [False] * 4 + [True]


def test_names():
    assert names(pa.array([b"ok", b"\xff", b"x" * 65, "a\u202eb".encode()])).to_pylist() == [
        "ok",
        None,
        None,
        None,
    ]
    labels = Labels.of(pa.array(["b", None, "a", " b"]).dictionary_encode())
    assert labels.take(np.arange(4)).to_pylist() == ["b", "", "a", "b"]
    groups = labels.within(np.array([5, 6, 5, 5]))
    assert groups[2] < groups[0] == groups[3] < groups[1]


def test_sessions_reach_years_ahead_and_stop_at_an_exchanges_bounds():
    assert sessions("XNYS").closes[-1] > datetime.now().astimezone().timestamp() * 1e9 + 10 * 365 * 86_400e9
    assert str(sessions("XTKS").days[0].astype("datetime64[D]")).startswith("1997-01")
    with pytest.raises(InputError, match="Unknown exchange 'MOON'"):
        sessions("MOON")
