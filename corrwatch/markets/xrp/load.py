"""The archive's weekly networks and panels of vectors, for a notebook or the report."""

import datetime as dt
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from analytics.xrp.ledgers import missing_ledgers
from analytics.xrp.network import DROPS_PER_XRP
from analytics.xrp.panel import LEAST_REGULAR_NODES, is_sunday, regular_nodes, week_days, week_ends
from connectors.errors import InputError
from corrwatch.archive import WatchArchive
from corrwatch.clock import to_date
from corrwatch.markets.stored import Map, When, day_range, finished_days, opened_watch
from corrwatch.markets.xrp.days import PaymentDay, read_days
from corrwatch.markets.xrp.settings import MOST_REGULAR_NODES, XrpSettings
from corrwatch.markets.xrp.weeks import Week, WeekStore, panel_vectors

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class WalletPanel:
    date: dt.date
    """The last day of its last week."""
    wallets: list[str]
    vectors: NDArray[np.float32]
    """With shape (members, weeks, wallets, D)."""
    missing_ledgers: int


@dataclass(frozen=True)
class PanelHistory:
    weeks: list[Week]
    panels: list[WalletPanel]
    hindsight: bool
    """Whether the wallets were chosen with knowledge of the later weeks."""


def load(
    data_dir: Path | str,
    start: When = None,
    end: When = None,
    panel: str | Sequence[str] = "monitor",
    *,
    watch: str | None = None,
    **settings: object,
) -> PanelHistory:
    """The complete Monday-to-Sunday weeks from `start` to `end`, and a panel for each run of five.

    The "monitor" panel has the busiest wallets of its own five weeks, and the "paper" panel those that are
    active in every week of the range. A list of wallets gives each panel those that are active in its weeks.
    A `watch` brings its market and settings, and other keywords are XRP settings, such as `members=5`. What
    the monitor has not embedded with those settings is embedded here, and is not stored.
    It works while the service runs.
    """
    with opened_watch(data_dir, "xrp", XrpSettings, watch, settings) as (archive, xrp):
        return read_history(archive, xrp, start, end, panel)


def load_week(
    data_dir: Path | str, last_day: dt.date | str, *, watch: str | None = None, **settings: object
) -> nx.DiGraph:
    """The payment network of the seven days that end on `last_day`. A link's `weight` is the XRP sent."""
    with opened_watch(data_dir, "xrp", XrpSettings, watch, settings) as (archive, xrp):
        days = week_days(day_range(None, last_day)[1])
        if lacking := sorted(set(days) - set(archive.facts.days(days[0], days[-1]))):
            raise InputError(f"The archive has no payments of {to_date(lacking[0])}, which is in that week.")
        network, _ = WeekStore(archive, xrp, map).network(days[-1])
    ends = (network.addresses(nodes.astype(np.intp)) for nodes in (network.source, network.destination))
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(zip(*ends, (network.weight / DROPS_PER_XRP).tolist(), strict=True))
    return graph


def read_history(
    archive: WatchArchive,
    settings: XrpSettings,
    start: When = None,
    end: When = None,
    panel: str | Sequence[str] = "monitor",
    run: Map = map,
) -> PanelHistory:
    """As `load`, from an open archive and with embeddings made through `run`."""
    if isinstance(panel, str) and panel not in ("monitor", "paper"):
        raise InputError(f'The panel must be "monitor", "paper" or a list, not {panel!r}.')
    store = WeekStore(archive, settings, run)
    days = read_days(archive, settings, finished_days(archive, *day_range(start, end)))
    sundays = [
        day
        for day in days
        if is_sunday(day) and all(one in days and days[one].payments for one in week_days(day))
    ]
    if not any(set(week_ends(day, settings.weeks)) <= set(sundays) for day in sundays):
        raise InputError(
            f"XRP needs {settings.weeks} adjacent Monday-to-Sunday weeks with payments on every day, and "
            f"this range has {len(sundays)} such weeks in all. Load more history, or widen the range."
        )
    follow = None if panel == "monitor" else _followed(store, sundays, panel)
    limit = settings.regular_nodes if follow is None else MOST_REGULAR_NODES

    history = PanelHistory([], [], hindsight=panel == "paper")
    window: deque[tuple[Week, NDArray[np.float32]]] = deque(maxlen=settings.weeks)
    for day in sundays:
        week, vectors = _week(store, day, days, follow)
        window.append((week, vectors))
        history.weeks.append(week)
        counts = [one.counterparties for one, _ in window]
        if follow is not None:
            counts.append(dict.fromkeys(follow, week.nodes))
        wallets = regular_nodes(counts, limit)
        adjacent = [one.day for one, _ in window] == list(week_ends(day, settings.weeks))
        if adjacent and len(wallets) >= LEAST_REGULAR_NODES:
            spans = [days[one].ledgers for one in week_days(day, settings.weeks)]
            missing = missing_ledgers(spans, settings.quiet_ledgers)
            history.panels.append(WalletPanel(to_date(day), wallets, panel_vectors(window, wallets), missing))
    return history


def _followed(store: WeekStore, sundays: list[int], panel: Sequence[str]) -> list[str]:
    wallets = _always_active(store, sundays) if panel == "paper" else sorted(set(panel))
    if len(wallets) < LEAST_REGULAR_NODES:
        which = f"active in all {len(sundays)} weeks" if panel == "paper" else "listed"
        raise InputError(f"A panel needs {LEAST_REGULAR_NODES} wallets, and has {len(wallets)} {which}.")
    return wallets


def _always_active(store: WeekStore, sundays: list[int]) -> list[str]:
    least: dict[str, int] | None = None
    for day in sundays:
        network, _ = store.network(day)
        nodes = np.arange(network.nodes) if least is None else network.find(list(least))
        nodes = nodes[nodes >= 0]
        counts = zip(network.addresses(nodes), network.counterparties[nodes].tolist(), strict=True)
        least = {wallet: min(count, least[wallet]) if least else count for wallet, count in counts}
    return regular_nodes([least or {}], MOST_REGULAR_NODES)


def _week(
    store: WeekStore, day: int, days: dict[int, PaymentDay], follow: list[str] | None
) -> tuple[Week, NDArray[np.float32]]:
    week = store.cached(day, days)
    if week and follow:
        unkept = [wallet for wallet in follow if wallet not in week.counterparties]
        if unkept and (store.network(day)[0].find(unkept) >= 0).any():
            week = None
    if week:
        return week, store.vectors(week)
    log.info("Embedding the week to %s, since the monitor has not kept these vectors", to_date(day))
    return store.embed(day, follow)
