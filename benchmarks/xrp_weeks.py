"""Weekly payment networks, from two real data sets that are not distributed and from the simulator."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.xrp.embedding import Corpus, DeepWalk
from analytics.xrp.network import Network, payment_network
from analytics.xrp.panel import WEEK_DAYS, is_sunday, week_days
from benchmarks.harness import ROOT
from connectors.simulator.xrp import simulate
from corrwatch.markets.xrp.settings import XrpSettings

_FOLDER = ROOT.parent / "shared" / "data" / "xrp"
REAL = {
    "ledger": _FOLDER / "xrpl_payments_2013_2016.parquet",
    "ERC-20": _FOLDER / "erc20_adex.parquet",
}

Weeks = dict[int, Network]
"""By the week's Sunday."""


def real_weeks() -> dict[str, Weeks]:
    """Those of the data sets that are there. It says which are not."""
    for name, file in REAL.items():
        if not file.exists():
            print(f"The {name} network is skipped, since there is no {file}.")
    return {name: _weeks(pq.read_table(file)) for name, file in REAL.items() if file.exists()}


def simulated_weeks() -> Weeks:
    """Thirty, which hold one break-up and the calm on both sides of it."""
    days = [date(2020, 1, 6) + timedelta(day) for day in range(30 * WEEK_DAYS)]
    return _weeks(pa.concat_tables(map(simulate(days[0], days[-1]).rows, days)))


def walk_length(network: Network) -> float:
    """The mean number of nodes in a walk."""
    return float(Corpus(network, DeepWalk(rounds=1), np.random.default_rng(0)).visits.mean())


def _weeks(payments: pa.Table) -> Weeks:
    """The weeks with payments on each of their days."""
    payments = payments.filter(payments["drops"].to_numpy() >= XrpSettings().min_drops)
    days = payments["time"].to_numpy().astype("datetime64[D]").astype(np.int64)
    active = set(np.unique(days).tolist())
    return {
        day: payment_network(payments.filter((day - WEEK_DAYS < days) & (days <= day)))
        for day in sorted(filter(is_sunday, active))
        if active.issuperset(week_days(day))
    }
