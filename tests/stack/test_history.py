"""`corrwatch history` against a real Prometheus, read back through the dashboards' own queries."""

import subprocess
import time
from datetime import UTC, date, datetime, timedelta

import pytest

from connectors.errors import InputError
from connectors.simulator import fx
from corrwatch.history.store import HistoryStore, Point
from tests.stack.committed import choices, dashboards, filled, titled
from tests.support.components import require_program
from tests.support.marks import quick_only
from tests.support.product import Corrwatch
from tests.support.servers import Prometheus, free_port, wait_until

DAY = 86400
PAIRS = ("AUD/USD", "EUR/CHF", "EUR/USD", "GBP/USD", "USD/JPY")
PANEL = titled("fx", "Daily score against its threshold")
MARKS = next(mark for mark in dashboards()["fx"]["annotations"]["list"] if "history" in mark["name"])


@pytest.fixture
def scraping(tmp_path, servers):
    """Starts a Prometheus with an import of version 0.1.0. Deleting that makes it load blocks at once."""
    require_program("prometheus")

    def start(instance):
        server = Prometheus(tmp_path / "prometheus", [instance], flags=["--web.enable-admin-api"])
        stale = tmp_path / "stale.txt"
        stale.write_text(
            f'corrwatch_fx_pairs{{job="corrwatch",instance="{instance}",origin="history"}} 1 1\n# EOF\n'
        )
        subprocess.run(
            ["promtool", "tsdb", "create-blocks-from", "openmetrics", stale, server.data], check=True
        )
        return servers(server)

    return start


def end_of(day):
    return int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()) + DAY


def assert_shows(server, instance, corrwatch, watch):
    """Every six hours from the first score until now, one line shows the latest score by then."""
    scores = {
        end_of(row["date"]): float(row["mahalanobis"])
        for row in corrwatch.export(watch)
        if row["mahalanobis"]
    }
    now, step = int(time.time()), DAY // 4
    times = range(now, min(scores), -step)[::-1]
    query = filled(PANEL["targets"][0]["expr"], instance, 3600, watch=watch)
    (line,) = server.query(query, start=times[0], end=now, step=step)
    assert [at for at, _ in line["values"]] == list(times)
    for at, shown in line["values"]:
        # A step of an hour shows the highest of that hour.
        latest = [
            scores[max(end for end in scores if end <= then)] for then in (at, max(at - 3600, min(scores)))
        ]
        assert any(float(shown) == pytest.approx(score) for score in latest), datetime.fromtimestamp(at, UTC)
    return scores


@pytest.mark.parametrize("days", quick_only([400, 800], 400))
def test_years_of_backfill_join_the_live_line_and_follow_a_later_backfill(days, tmp_path, scraping, file_of):
    yesterday = datetime.now(UTC).date() - timedelta(1)
    first, second = yesterday - timedelta(days), yesterday - timedelta(days - 100)
    simulation = fx.simulate(first, yesterday, pairs=PAIRS)
    corrwatch = Corrwatch(tmp_path, kafka__brokers=f"127.0.0.1:{free_port()}", fx__baseline_days=80)
    corrwatch.settings |= {"watches__four__market": "fx", "watches__four__exclude": PAIRS[0]}
    server = scraping(instance := corrwatch.settings["listen"])

    def load_and_show(rows):
        corrwatch("backfill", "fx", rows)
        with corrwatch.start("run", "fx"):
            started = time.time()
            assert "written from" in corrwatch("history", server.data, "--url", server.url).stdout
            wait_until(lambda: (server.value("min(timestamp(corrwatch_fx_mahalanobis))") or 0) > started)
            time.sleep(1)  # The queries end on a whole second.
            scores = [assert_shows(server, instance, corrwatch, watch) for watch in ("fx", "four")]
            assert scores[0] != scores[1]
            return scores[0]

    before = load_and_show(file_of(simulation, second, yesterday))
    after = load_and_show(file_of(simulation, first, second - timedelta(1)))
    assert min(after) < min(before)
    assert after[min(before)] != pytest.approx(before[min(before)])

    assert not server.query('{origin="history", watch=""}[100y]')
    assert choices(server, instance, "fx", "watch") == {"fx", "four"}

    blocks = set(server.data.glob("*/meta.json"))
    assert "nothing changed" in corrwatch("history", server.data, "--url", server.url).stdout
    assert set(server.data.glob("*/meta.json")) == blocks

    marks = server.query(
        filled(MARKS["expr"], instance, DAY, watch="fx"),
        start=min(after) - 100 * DAY,
        end=time.time() + DAY,
        step=DAY,
    )
    marked = {(mark["metric"]["alert"], float(value) / 1000) for mark in marks for _, value in mark["values"]}
    logged = {
        (row["alert"], datetime.fromisoformat(row["time"]).timestamp())
        for row in corrwatch.export("alerts")
        if row["alert"].startswith("fx_")
        and row.get("watch", "fx") == "fx"
        and date.fromisoformat(row["time"][:10]) < yesterday
    }
    assert logged
    # A step has room for one mark of an alert, so an escalation stands for an opening of the same day.
    last_of_step = {(alert, (at - 1) // DAY): (alert, at) for alert, at in sorted(logged)}
    assert set(last_of_step.values()) <= marked


def test_a_correction_replaces_only_its_own_watchs_samples_and_survives_a_restart(scraping):
    server = scraping(instance := f"127.0.0.1:{free_port()}")
    store = HistoryStore(server.url, server.data, "corrwatch", instance)

    def samples(watch, *values):
        labels = ("name", 'a "b"'), ("watch", watch)
        return {Point("corrwatch_x", labels, day * DAY, value) for day, value in enumerate(values, 1)}

    wanted = {watch: samples(watch, 1.0, 2.0, 3.0) for watch in ("corrected", "kept", "removed")}
    assert store.replace(wanted, wanted.get) == (9, 1)
    wait_until(lambda: server.query("up"))
    wanted["corrected"] = samples("corrected", 1.0, 0.1 + 0.2)
    assert store.replace(wanted, wanted.get) == (8, 2 * DAY)
    assert HistoryStore(server.url, server.data, "corrwatch", "another").replace({}, wanted.get).since is None
    del wanted["removed"]
    assert store.replace(wanted, wanted.get) == (5, DAY)

    server.restart()
    for watch in ("corrected", "kept", "removed", ""):
        assert store.read(watch) == wanted.get(watch, set())
    assert server.query("up[1h]")


def test_a_wrong_set_up_is_named(tmp_path, prometheus):
    server = prometheus()
    wanted = {"fx": {Point("corrwatch_x", (("watch", "fx"),), DAY, 1.0)}}
    with pytest.raises(InputError, match="not the data folder"):
        HistoryStore(server.url, tmp_path, "corrwatch", "x")
    with pytest.raises(InputError, match="enable-admin-api"):
        HistoryStore(server.url, server.data, "corrwatch", "x").replace(wanted, wanted.get)
    assert not list(server.data.glob("**/meta.json"))
    with pytest.raises(InputError, match="cannot reach Prometheus"):
        HistoryStore(f"http://127.0.0.1:{free_port()}", server.data, "corrwatch", "x").replace(
            wanted, wanted.get
        )
