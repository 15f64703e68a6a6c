"""`corrwatch report`."""

import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import From, MarketName, To

_MARKET_OF_OPTION = {"events": "fx", "sectors": "equity", "prices": "xrp", "wallets": "xrp", "panel": "xrp"}


class Panel(StrEnum):
    MONITOR = "monitor"
    PAPER = "paper"


def report(
    context: typer.Context,
    market: MarketName,
    start: From = None,
    end: To = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the numbers as JSON, and draw nothing.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write. [default: corrwatch-report-MARKET.html]"),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Try another value of one of the market's settings."),
    ] = None,
    events: Annotated[Path | None, typer.Option(help="fx: a table of scheduled news.")] = None,
    sectors: Annotated[Path | None, typer.Option(help="equity: a table of each symbol's sector.")] = None,
    prices: Annotated[Path | None, typer.Option(help="xrp: a table of daily prices.")] = None,
    wallets: Annotated[Path | None, typer.Option(help="xrp: a list of the wallets to follow.")] = None,
    panel: Annotated[
        Panel | None, typer.Option(help="xrp: how wallets are chosen. [default: monitor]")
    ] = None,
) -> None:
    """Repeat a market's paper on the archive, as one HTML file. It works while the service runs."""
    from corrwatch.archive import Archive
    from corrwatch.revision import archive_caveats
    from corrwatch.sections import MarketSettings
    from corrwatch.visual.encoding import strict_json
    from corrwatch.visual.rendering import render_report
    from corrwatch.visual.report import Report, ReportRequest
    from flows.pool import ProcessPool

    for option, owner in _MARKET_OF_OPTION.items():
        if context.params[option] is not None and market != owner:
            raise InputError(f"--{option} goes with the {owner} report, not with {market}.")
    if wallets and panel:
        raise InputError("--wallets and --panel both choose the wallets; give one of them.")
    if start and end and start > end:
        raise InputError(f"--from {start:%Y-%m-%d} is after --to {end:%Y-%m-%d}.")
    if output is None and not as_json:
        output = Path(f"corrwatch-report-{market}.html")
    if output and not output.parent.is_dir():
        raise InputError(f"--output {output}: there is no folder {output.parent}.")

    live = common.settings_of(context)
    settings = live.changed(market, changes or ())
    for name in MarketSettings.model_fields.keys() - {"include", "max_instruments"}:
        if getattr(settings.market(market), name) != getattr(live.market(market), name):
            raise InputError(f"--set {name}: it acts while rows are read, so it cannot change a report.")
    pool = ProcessPool(settings.pool_processes, threading.Event())
    request = ReportRequest(
        start=start.date() if start else None,
        end=end.date() if end else None,
        events=events,
        sectors=sectors,
        prices=prices,
        wallets=wallets,
        panel=panel or Panel.MONITOR,
        run=pool.map,
    )
    with Archive(settings.data_dir) as archive, pool:
        # Said at once, since they may be why there is too little for a report.
        lacking = _said(archive_caveats(archive, settings, market))
        result: Report = import_module(f"corrwatch.markets.{market}.report.build").build(
            archive, settings, request
        )
        result = replace(result, caveats=[*lacking, *_said(result.caveats)])
        simulated = bool(archive.intake.recall(market, "simulated"))
        if as_json:
            text = strict_json({**result.data, "caveats": result.caveats, "simulated": simulated})
        else:
            text = render_report(result, _provenance(context), simulated=simulated)
    if output is None:
        print(text)
    else:
        _write(output, text)


def _said(caveats: Sequence[str]) -> Sequence[str]:
    for caveat in caveats:
        print(caveat, file=sys.stderr)
    return caveats


def _provenance(context: typer.Context) -> list[str]:
    """How to make the report again. Files go by their names alone, since a report gets passed around."""
    from datetime import UTC, datetime
    from importlib.metadata import version

    given = context.params
    words = ["corrwatch report", given["market"]]
    words += [
        f"--{flag} {given[name]:%Y-%m-%d}" for flag, name in (("from", "start"), ("to", "end")) if given[name]
    ]
    words += [f"--{option} {Path(given[option]).name}" for option in _MARKET_OF_OPTION if given[option]]
    words += [f"--set {change}" for change in given["changes"] or ()]
    made = f"Made by corrwatch {version('corrwatch')} on {datetime.now(UTC):%Y-%m-%d}"
    return [f"{made}, with: {' '.join(words)}"]


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"--output {path}: {error.strerror}.") from None
    print(f"Wrote {path}", file=sys.stderr)
