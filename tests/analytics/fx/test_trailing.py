from hypothesis import given
from hypothesis import strategies as st

from corrwatch.markets.fx.trailing import TrailingScores
from corrwatch.records import Reading, Record

values = st.dictionaries(st.sampled_from("abc"), st.integers(0, 4).map(float))


@given(st.lists(values, min_size=20, max_size=20), st.lists(st.integers(0, 20), max_size=3))
def test_sliding_gives_what_each_window_holds(days, jumps):
    records = [Record(day, 0, True, Reading(own)) for day, own in enumerate(days)]
    past = TrailingScores("ab", 3)
    for end in [end for start in (0, *jumps) for end in (start, *range(start, 21))]:
        window = records[max(end - 6, 0) : end]
        past.slide_to(window)
        assert past.counted_days == sum(bool(record.reading.values) for record in window)
        for key in "ab":
            held = [record.reading.values[key] for record in window if key in record.reading.values]
            assert past.counts[key] == len(held)
            assert past.ranked[key] == sorted(list(filter(None, held))[-3:])
