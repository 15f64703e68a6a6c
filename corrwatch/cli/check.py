"""`corrwatch check`."""

from typing import Annotated

import typer

from corrwatch.cli import common
from corrwatch.cli.common import MarketNames


def check(
    context: typer.Context,
    markets: MarketNames = None,
    test_alert: Annotated[
        bool, typer.Option("--test-alert", help="Raise a harmless alert, and say where it arrives.")
    ] = False,
) -> None:
    """Say what is wrong with the settings, brokers, topics or archive, and when each alert will be armed."""
    settings = common.settings_of(context)
    if test_alert:
        from corrwatch.notify.trial import run_trial

        outcome = run_trial(settings.data_dir)
        print(*outcome.sentences, sep="\n")
        raise typer.Exit(0 if outcome.passed else 1)

    from flows.service.checkup import Problem, findings

    problems = 0
    for finding in findings(settings.only(markets or ())):
        problems += isinstance(finding, Problem)
        print(common.printable(f"PROBLEM: {finding}" if isinstance(finding, Problem) else finding))
    print(f"{problems} to mend." if problems else "Nothing is wrong.")
    raise typer.Exit(1 if problems else 0)
