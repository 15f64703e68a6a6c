"""The same results through the command, Parquet, the API and a notebook."""

import csv
import io

import pandas as pd
import pytest
from werkzeug.test import Client

from corrwatch import notebook
from corrwatch.archive import Archive
from corrwatch.markets.xrp.load import load_week
from corrwatch.page.app import make_app
from tests.support.product import Corrwatch
from tests.support.simulated import results, rows_of, view_of


@pytest.fixture
def corrwatch(loaded, tmp_path, monkeypatch):
    loaded("fx")
    (tmp_path / "mine.toml").write_text("data_dir = 'data'")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CORRWATCH_CONFIG", "mine.toml")
    return Corrwatch(tmp_path)


@pytest.fixture
def get(corrwatch):
    with Archive(corrwatch.data_dir, writable=True) as archive:
        yield Client(make_app(view_of(archive, "fx", watches={"twin": {"market": "fx"}}))).get


@pytest.mark.parametrize(
    ("subject", "address", "times"),
    [
        ("fx", "watches/fx/readings", ["date", "similar_date"]),
        ("alerts", "alerts", ["time", "raised_at", "episode", "ended"]),
    ],
)
def test_every_route_gives_the_same_table(subject, address, times, corrwatch, get):
    text = corrwatch("export", subject).stdout
    assert get(f"/api/v1/{address}?format=csv").text == text
    as_text = [
        {name: "" if cell is None else str(cell) for name, cell in row.items()}
        for row in get(f"/api/v1/{address}").json
    ]
    assert as_text == list(csv.DictReader(io.StringIO(text))) != []

    corrwatch("export", subject, "-o", "out.parquet")
    frame = notebook.readings("fx") if subject == "fx" else notebook.alerts()
    assert all(pd.api.types.is_datetime64_any_dtype(frame[name]) for name in times)
    for typed in (frame, pd.read_parquet("out.parquet")):
        plain = pd.read_csv(io.StringIO(text))
        for name in times:
            plain[name], typed[name] = (
                pd.to_datetime(one[name], utc=True).dt.as_unit("s") for one in (plain, typed)
            )
        pd.testing.assert_frame_equal(typed, plain, check_dtype=False, check_exact=True)


def test_filters(corrwatch, get):
    def dates(query):
        return [row["date"] for row in get(f"/api/v1/watches/fx/readings?{query}").json]

    assert dates("from=2021-05-06&to=2021-05-10") == ["2021-05-06", "2021-05-07", "2021-05-10"]
    assert dates("from=2030-01-01&to=") == []
    shocks = get("/api/v1/alerts?watch=fx&alert=fx_volatility_shock&from=2021-05-12&to=2021-05-12").json
    assert {(row["alert"], row["time"][:10]) for row in shocks} == {("fx_volatility_shock", "2021-05-12")}
    assert get("/api/v1/alerts?watch=twin").json == []
    assert len(notebook.readings("fx", "2021-05-06", "2021-05-10")) == 3
    assert list(notebook.alerts("fx", "2030-01-01").columns) == list(notebook.alerts().columns)


def test_the_watches_come_with_their_latest_readings(get):
    first, twin = get("/api/v1/watches").json
    assert (first["watch"], first["kind"], twin["market"], twin["reading"]) == ("fx", "fx", "fx", None)
    assert first["reading"] == get("/api/v1/watches/fx/readings").json[-1]
    assert get("/api/v1/watches?watch=twin&format=csv").text.splitlines()[1:] == ["twin,fx,fx,,,"]


@pytest.mark.parametrize(
    ("address", "status", "why"),
    [
        ("watches/twins/readings", 404, "Did you mean twin?"),
        ("alerts?watch=gold", 404, "There is no watch gold"),
        ("alerts?alert=fx_anomally", 404, "Did you mean fx_anomaly?"),
        ("alerts?form=2021-01-01", 400, "There is no parameter form"),
        ("alerts?from=yesterday", 400, "as dates"),
        ("alerts?format=xml", 400, "json or csv"),
    ],
)
def test_a_wrong_request_is_explained_in_json(address, status, why, get):
    response = get(f"/api/v1/{address}")
    assert response.status_code == status
    assert why in response.json["error"]


def test_facts_in_parquet_load_back_and_a_failed_export_leaves_no_file(corrwatch, reference, tmp_path):
    corrwatch("export", "fx", "--facts", "-o", "facts.parquet")
    again = Corrwatch(tmp_path / "again")
    again("backfill", "fx", tmp_path / "facts.parquet")
    assert results(again.data_dir, "fx") == results(reference("fx"), "fx")
    for name, why in (("out.xlsx", ".csv or .parquet"), ("absent/out.csv", "No such file")):
        assert why in corrwatch("export", "fx", "-o", name, check=False).stderr
        assert not (tmp_path / name).exists()


def test_an_xrp_week_is_a_graph_of_its_payments(reference):
    rows = rows_of("xrp").to_pandas()
    week = rows[
        rows["time"].between("2021-01-11", "2021-01-18", inclusive="left") & (rows["drops"] >= 10_000)
    ]
    week = week[week["source"] != week["destination"]]
    sent = week.groupby(["source", "destination"])["drops"].sum() / 1e6
    graph = load_week(reference("xrp"), "2021-01-17")
    assert {(a, b): xrp for a, b, xrp in graph.edges(data="weight")} == pytest.approx(sent.to_dict())
