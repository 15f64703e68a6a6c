"""`corrwatch remove`, `rename` and `undo`."""

from typing import Annotated

import typer

from corrwatch.cli import common
from corrwatch.cli.common import DryRun, From, MarketName, To


def remove(
    context: typer.Context,
    market: MarketName,
    symbol: Annotated[
        list[str] | None, typer.Option(help="A pair or symbol; repeat it for several. [default: all]")
    ] = None,
    start: From = None,
    end: To = None,
    dry_run: DryRun = False,
) -> None:
    """Take facts out of the archive, and compute the readings again."""
    from corrwatch.archive import Archive
    from corrwatch.cli.changing import change_facts
    from corrwatch.export import describe
    from corrwatch.markets.stored import day_range
    from flows.changes.requests import removal

    settings, stop = common.settings_of(context), common.stop_on_signals()
    chosen = settings.market(market)
    with Archive(settings.data_dir) as archive:
        change = removal(chosen, archive.market(chosen.name), symbol or (), *day_range(start, end))
    print(common.printable(f"{chosen.name}: {describe(change)}"))
    change_facts(settings, chosen, lambda *_: change, stop, dry_run=dry_run)


def rename(
    context: typer.Context,
    market: MarketName,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The pair or symbol as it is stored.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name, which may have facts already.")],
    dry_run: DryRun = False,
) -> None:
    """Give an instrument's facts another name, and compute the readings again."""
    from corrwatch.archive import Archive
    from corrwatch.cli.changing import change_facts
    from corrwatch.export import describe
    from flows.changes.requests import renaming

    settings, stop = common.settings_of(context), common.stop_on_signals()
    chosen = settings.market(market)
    with Archive(settings.data_dir) as archive:
        change = renaming(chosen, archive.market(chosen.name), old, new)
    print(common.printable(f"{chosen.name}: {describe(change)}"))
    change_facts(settings, chosen, lambda *_: change, stop, dry_run=dry_run)


def undo(
    context: typer.Context,
    number: Annotated[int, typer.Argument(metavar="CHANGE", help="Its number in `export changes`.")],
    dry_run: DryRun = False,
) -> None:
    """Take back a load or an edit, and compute the readings again."""
    from corrwatch.archive import Archive
    from corrwatch.cli.changing import change_facts
    from corrwatch.export import describe
    from flows.changes.requests import undoing

    settings, stop = common.settings_of(context), common.stop_on_signals()
    with Archive(settings.data_dir) as archive:
        change = undoing(archive, number)
    print(f"{change.market}: {describe(change)}")
    change_facts(settings, settings.market(change.market), lambda *_: change, stop, dry_run=dry_run)
