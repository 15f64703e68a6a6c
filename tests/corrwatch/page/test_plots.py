import datetime as dt
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from corrwatch.visual.encoding import plottable, strict_json
from corrwatch.visual.matrices import MAX_SIDE, heatmap
from corrwatch.visual.plots import Series, histogram, lines, timeline
from tests.corrwatch.page import gallery


def test_every_builder_keeps_to_plotlys_schema():
    for figure in gallery.figures("name"):
        for plot in figure.panels or [figure]:
            assert len(go.Figure(list(plot.traces), plot.layout).data) == len(plot.traces) > 0


def test_no_builder_hands_markup_to_plotly():
    for figure in gallery.figures(gallery.HOSTILE):
        for plot in figure.panels or [figure]:
            spec = strict_json(plot.spec)
            assert "<a " not in spec and "<script" not in spec and "%{x}" not in spec


def test_json_is_strict_whatever_the_analytics_return():
    @dataclass
    class Fit:
        mean: float

    data = {
        dt.date(2020, 3, 16): np.int64(5),
        np.str_("fit"): Fit(np.float32("inf")),
        "days": np.array(["2020-03-16"], "datetime64[D]"),
        "time": pd.Timestamp("2020-03-16 20:00", tz="UTC"),
    }
    assert json.loads(strict_json(data), parse_constant=pytest.fail) == {
        "2020-03-16": 5,
        "fit": {"mean": None},
        "days": ["2020-03-16"],
        "time": "2020-03-16T20:00:00+00:00",
    }


@pytest.mark.parametrize(
    "days",
    [[dt.date(2020, 3, 16)], pd.DatetimeIndex(["2020-03-16"]), np.array(["2020-03-16"], "datetime64[ns]")],
)
def test_days_of_any_kind_are_plotted_as_dates(days):
    assert plottable(days) == ["2020-03-16"]


def test_a_large_matrix_is_averaged_in_blocks_that_skip_holes():
    side = 2 * MAX_SIDE + 2
    matrix = np.random.default_rng(0).uniform(-1, 1, (side, side))
    matrix[0, 0] = np.nan
    figure = heatmap("large", matrix)
    starts = range(0, side, 3)
    expected = [[np.nanmean(matrix[i : i + 3, j : j + 3]) for j in starts] for i in starts]
    np.testing.assert_allclose(figure.traces[0]["z"], expected, atol=5e-4)
    assert "3 × 3" in figure.caption


def test_neighbours_with_one_name_share_a_label():
    axis = heatmap("sectors", np.eye(5), ["Energy"] * 3 + ["Banks"] * 2).layout["yaxis"]
    assert dict(zip(axis["ticktext"], axis["tickvals"], strict=True)) == {"Energy": 1, "Banks": 3.5}


def test_a_histogram_is_a_density_of_the_finite_values():
    (trace,) = histogram("density", {"sample": [0, 1, 1, 4, np.nan]}, bins=2).traces
    assert (trace["x"], trace["y"]) == ([1, 3], [0.375, 0.125])


def test_a_timeline_has_a_bar_for_each_stay():
    days = ["2020-03-05", "2020-03-06", "2020-03-09", "2020-03-10"]
    calm, stressed = timeline("states", days, [1, 1, 2, 1]).traces
    assert (calm["base"], calm["customdata"]) == (["2020-03-05", "2020-03-10"], [2, 1])
    assert calm["x"] == [4 * 86_400_000, 86_400_000]
    assert stressed["base"] == ["2020-03-09"]


def test_no_data_draws_an_empty_plot():
    assert lines("empty", [Series("score", [], [])]).traces[0]["y"] == []
    assert timeline("empty", [], []).traces[0]["base"] == []
    assert not any(histogram("empty", {"sample": []}).traces[0]["y"])
