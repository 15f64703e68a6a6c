"""`corrwatch brief`."""

import time
from datetime import datetime
from typing import Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common


def brief(
    context: typer.Context,
    watches: Annotated[list[str] | None, typer.Argument(metavar="[WATCH]...", help="[default: all]")] = None,
    date: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="As things stood at the end of this day.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the same as JSON.")] = False,
) -> None:
    """Print the morning note, in Markdown. It works while the service runs."""
    import msgspec

    from corrwatch.archive import Archive
    from corrwatch.brief import brief_of, markdown
    from corrwatch.clock import DAY, to_day

    settings, now = common.settings_of(context), time.time_ns()
    chosen = [settings.watch(name) for name in dict.fromkeys(map(str.lower, watches or settings.watches))]
    day = to_day(date.date()) if date else None
    if day is not None and day > now // DAY:
        raise InputError(f"--date {date:%Y-%m-%d} lies in the future.")
    with Archive(settings.data_dir) as archive:
        note = brief_of(archive, settings, chosen, now, day)
    if as_json:
        print(msgspec.json.encode(msgspec.to_builtins(note) | {"verdict": note.verdict}).decode())
    else:
        print(f"# {note.title}\n\n{markdown(note)}", end="")
