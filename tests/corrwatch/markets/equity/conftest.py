from datetime import date, timedelta
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest

from connectors.simulator import equity as simulator
from corrwatch.archive import Archive
from corrwatch.clock import to_date
from tests.support.simulated import load, settings_for

FIRST, LAST = date(2021, 1, 4), date(2022, 12, 30)


@pytest.fixture(scope="session")
def backfill(tmp_path_factory):
    """`backfill(*tables, **settings)` runs the real flows on each table in turn, into a new archive."""

    def run(*tables, **equity):
        settings = settings_for(tmp_path_factory.mktemp("equity"), equity=equity)
        for table in tables:
            load("equity", pa.table(table), settings)
        with Archive(settings.data_dir) as archive:
            stored = archive.watch("equity").records.newest(10_000)[::-1]
        readings = {to_date(one.day): one.reading for one in stored}
        alerts = {(day, alert.name): alert for day, reading in readings.items() for alert in reading.alerts}
        return SimpleNamespace(
            folder=settings.data_dir,
            settings=settings.watch("equity").settings,
            readings=readings,
            alerts=alerts,
        )

    return run


@pytest.fixture(scope="session")
def simulation():
    return simulator.simulate(FIRST, LAST)


@pytest.fixture(scope="session")
def rows(simulation):
    return pa.concat_tables(simulation.rows(FIRST + timedelta(day)) for day in range((LAST - FIRST).days + 1))


@pytest.fixture(scope="session")
def sectors_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("sectors") / "sectors.csv"
    path.write_text("\n".join(map(",".join, [("symbol", "sector"), *simulator.SECTORS.items()])))
    return path


@pytest.fixture(scope="session")
def simulated(backfill, rows, sectors_file):
    return backfill(rows, sectors=sectors_file)


@pytest.fixture
def archive(simulated):
    with Archive(simulated.folder) as opened:
        yield opened.watch("equity")


@pytest.fixture(scope="session")
def closes(shared):
    """The 446 symbols with every close from 2012 on, by date."""
    table = pd.read_parquet(shared / "data/equity/sp500_adj_close_2011q4_2023.parquet")
    wide = table.pivot(index="date", columns="symbol", values="adj_close")
    return wide.loc[date(2012, 1, 3) :].dropna(axis=1).astype(float)
