"""`corrwatch report`."""

import inspect
import shlex
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import From, To, WatchName
from flows.markets import KINDS

_OPTIONS = {option.name: option for kind in KINDS.values() for option in kind.report_options}


def _kinds_with(name: str) -> list[str]:
    """Several kinds can declare an option of one name, such as `--sectors`."""
    return [kind.name for kind in KINDS.values() if any(one.name == name for one in kind.report_options)]


def report(
    context: typer.Context,
    watch: WatchName,
    start: From = None,
    end: To = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the numbers as JSON, and draw nothing.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write. [default: corrwatch-report-WATCH.html]"),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Try another value of one of the watch's settings."),
    ] = None,
    **kinds_options: Any,
) -> None:
    """Repeat a paper on a watch's part of the archive, as one HTML file. It works while the service runs."""
    from corrwatch.adoption import archive_caveats
    from corrwatch.archive import Archive
    from corrwatch.visual.encoding import strict_json
    from corrwatch.visual.rendering import render_report
    from corrwatch.visual.report import ReportRequest
    from flows.service.pool import open_pool

    settings = common.settings_of(context)
    chosen = settings.watch(watch).changed(changes or ())
    options = {name: value for name, value in kinds_options.items() if value is not None}
    for name in options:
        if chosen.kind.name not in (owners := _kinds_with(name)):
            raise InputError(f"--{name} goes with the {' or '.join(owners)} report, not with {chosen.name}.")
    common.check_dates(start, end)
    if output is None and not as_json:
        output = Path(f"corrwatch-report-{chosen.name}.html")
    common.check_output(output)

    pool = open_pool(settings, threading.Event())
    request = ReportRequest(start.date() if start else None, end.date() if end else None, options, pool.map)
    with Archive(settings.data_dir) as archive, pool:
        archive.market(chosen.market.name).check_kind(chosen.kind.name)
        # Said at once, since they may be why there is too little for a report.
        lacking = _said(archive_caveats(archive, chosen))
        result = chosen.kind.build_report(
            archive.watch(chosen.name, chosen.market.name), chosen.settings, request
        )
        title = result.title if chosen.name == chosen.kind.name else f"{chosen.name}: {result.title}"
        result = replace(result, title=title, caveats=[*lacking, *_said(result.caveats)])
        simulated = archive.demo_plan() is not None
        if as_json:
            text = strict_json({**result.data, "caveats": result.caveats, "simulated": simulated})
        else:
            words = [f"--{name} {shlex.quote(Path(value).name)}" for name, value in options.items()]
            text = render_report(result, [common.provenance(context, words)], simulated=simulated)
    if output is None:
        print(text)
    else:
        common.write_output(output, text)


def _parameters() -> Iterator[inspect.Parameter]:
    """The command's own, and then the options that the kinds declare."""
    *own, _ = inspect.signature(report).parameters.values()
    yield from own
    for name, option in _OPTIONS.items():
        help = f"{', '.join(_kinds_with(name))}: {option.help}"
        annotation = Annotated[option.value_type | None, typer.Option(help=help)]  # type: ignore[name-defined]
        yield inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


report.__signature__ = inspect.Signature(list(_parameters()))  # type: ignore[attr-defined]


def _said(caveats: Sequence[str]) -> Sequence[str]:
    for caveat in caveats:
        print(common.printable(caveat), file=sys.stderr)
    return caveats
