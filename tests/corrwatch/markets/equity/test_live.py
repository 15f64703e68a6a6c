"""A simulated crash through a broker and the running service, trade by trade."""

import pyarrow.compute as pc
import pyarrow.parquet as pq

from tests.support.product import Corrwatch


def test_a_crash_in_the_trades_pages_at_the_close(simulation, rows, sectors_file, broker, topic, tmp_path):
    crash = simulation.planted[-1]
    corrwatch = Corrwatch(
        tmp_path, kafka__brokers=broker.address, equity__native_topic=topic(1), equity__sectors=sectors_file
    )
    pq.write_table(rows.filter(pc.field("date") < crash.day), tmp_path / "history.parquet")
    pq.write_table(simulation.rows(crash.day).filter(pc.field("date").is_null()), tmp_path / "trades.parquet")
    corrwatch("backfill", "equity", "history.parquet")
    corrwatch("publish", "equity", "trades.parquet")

    with corrwatch.start("run", "equity", "--replay") as service:
        service.wait_for(lambda: service.value("alert_active", alert="equity_stress"), "the alert", 60)
        assert service.value("equity_state") == 5

    raised = [
        row for row in corrwatch.export("alerts") if (row["alert"], row["status"]) == (crash.alert, "raised")
    ]
    assert [row["time"] for row in raised] == [f"{crash.day}T21:00:00Z"]
    assert all(sector in raised[0]["summary"] for sector in crash.drivers)
