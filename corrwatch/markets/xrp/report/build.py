"""`corrwatch report xrp`: the paper's analysis of the archive's Monday-to-Sunday weeks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from analytics.xrp.elements import Distribution
from analytics.xrp.prices import LEAST_WEEKS
from connectors.errors import InputError
from connectors.files.tables import read_table
from corrwatch.archive import WatchArchive
from corrwatch.clock import to_date, to_day
from corrwatch.markets.report_range import check_range
from corrwatch.markets.xrp.load import PanelHistory, read_history
from corrwatch.markets.xrp.report.analysis import PanelResult, XrpAnalysis, analyse
from corrwatch.markets.xrp.report.sections import sections
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.visual.report import Report, ReportRequest
from corrwatch.visual.tables import Stat, display

PAPER = (
    "Chakraborty, Hatsuda and Ikeda, “Projecting XRP price burst by correlation tensor spectra of "
    "transaction networks”"
)
_PANELS = {
    "monitor": "Each panel follows the busiest wallets of its own weeks, as the monitor does.",
    "paper": "The panels follow the wallets that are active in every week, which takes hindsight.",
    "wallets": "Each panel follows those of the listed wallets that are active in all of its weeks.",
}


def build(archive: WatchArchive, settings: XrpSettings, request: ReportRequest) -> Report:
    prices, wallets, choice = map(request.options.get, ("prices", "wallets", "panel"))
    if wallets and choice:
        raise InputError("--wallets and --panel both choose the wallets; give one of them.")
    closes = _read_closes(prices) if prices else {}
    kind = "wallets" if wallets else str(choice or "monitor")
    panel = _read_wallets(wallets) if wallets else kind
    check_range(archive, request.start, request.end)
    history = read_history(archive, settings, request.start, request.end, panel, request.run)
    if not history.panels:
        raise InputError(f"No two of the panel's wallets are active in {settings.weeks} adjacent weeks.")
    with threadpool_limits(1):  # thousands of tiny matrices
        found = analyse(history, closes)

    first, last = to_date(history.weeks[0].day), to_date(history.weeks[-1].day)
    summary = f"{len(history.weeks)} weeks, which end from {first} to {last}, each embedded "
    summary += f"{settings.members} times. {_PANELS[kind]}"
    return Report(
        "XRP: the correlation tensor",
        summary,
        {"panel": kind, "hindsight": history.hindsight} | _data(history, found),
        lambda: sections(history, found, closes),
        _highlights(found),
        PAPER,
        list(_caveats(history, found, panel if wallets else (), prices, settings.alert_least_nodes)),
    )


def _caveats(
    history: PanelHistory, found: XrpAnalysis, listed: Iterable[str], prices: Path | None, least_nodes: int
) -> Iterator[str]:
    if small := [len(one.wallets) for one in history.panels if len(one.wallets) < least_nodes]:
        yield (
            f"{len(small)} of the {len(history.panels)} panels have under {least_nodes} wallets, and the "
            f"smallest has {min(small)}. So few give a low ρ₁¹ against its null in any week, which is no "
            "sign of a change in the market."
        )
    if holed := sum(bool(one.missing_ledgers) for one in history.panels):
        yield f"Ledgers are missing from {holed} of the {len(history.panels)} panels."
    if unused := sorted(set(listed).difference(*(one.wallets for one in history.panels))):
        yield f"No panel holds {len(unused)} of the listed wallets, such as {unused[0]}."
    if prices and not any(lead.rho_1_1 for lead in found.leads):
        yield f"No lead is measured: that needs {LEAST_WEEKS} panels whose weeks have prices that differ."


def _read_closes(path: Path) -> dict[int, float]:
    table = read_table(
        path, {"date": ["time", "timestamp", "day"], "close": ["price"]}, numbers=["close"], dates=["date"]
    )
    table = table.drop_null()
    closes: dict[int, float] = {}
    for date, close in zip(table["date"].to_pylist(), table["close"].to_pylist(), strict=True):
        if close <= 0 or closes.setdefault(to_day(date), close) != close:
            raise InputError(f"{path}: {date} must have one close, above zero.")
    return closes


def _read_wallets(path: Path) -> list[str]:
    return list(
        read_table(path, {"wallet": ["address", "account"]}, bare_list=True)["wallet"].drop_null().to_pylist()
    )


def _highlights(found: XrpAnalysis) -> list[Stat]:
    latest, readings = found.readings[-1], found.readings
    rho = latest.spectra["empirical"].rho[0, 0]
    above = sum(one.ratio > 1 for one in readings)
    return [
        Stat("Latest ρ₁¹", rho, f"{display(latest.ratio, '.2f')} times its null, on {latest.date}"),
        Stat("Regular nodes", len(latest.wallets), "in the latest panel"),
        Stat("Lowest ρ₁¹ / null", found.lowest.ratio, f"on {found.lowest.date}"),
        Stat("ρ₁¹ above its null", f"{above} of {len(readings)}", "panels; in the paper, all"),
    ]


def _data(history: PanelHistory, found: XrpAnalysis) -> dict[str, Any]:
    return {
        "weeks": [
            {
                "date": to_date(week.day),
                "nodes": week.nodes,
                "links": week.links,
                "links_per_node": week.links / week.nodes,
                "volume": week.volume,
            }
            for week in history.weeks
        ],
        "readings": [_reading(reading) for reading in found.readings],
        "spectrum": {"date": found.lowest.date, **found.lowest.spectra},
        "elements": {
            str(date): {name: _moments(one) for name, one in parts.items()}
            for date, parts in found.elements.items()
        },
        "communities": [{"date": date, **vars(one)} for date, one in found.communities.items()],
        "law": found.law,
        "leads": found.leads,
    }


def _reading(reading: PanelResult) -> dict[str, object]:
    return vars(reading) | {
        "spectra": {
            name: {
                "rho_1_1": one.rho[0, 0],
                "rho_1_1_sd": one.rho_sd[0, 0],
                "rho_2_1": one.rho[1, 0],
                "rho_2_1_sd": one.rho_sd[1, 0],
                "gap": one.gap,
                "gap_sd": one.gap_sd,
            }
            for name, one in reading.spectra.items()
        }
    }


def _moments(values: Distribution) -> dict[str, float]:
    return {name: getattr(values, name) for name in ("mean", "mean_absolute", "sd", "kurtosis")}
