"""`corrwatch check`."""

from typing import Annotated

import typer

from corrwatch.cli import common
from corrwatch.cli.common import MarketNames


def check(
    context: typer.Context,
    markets: MarketNames = None,
    test_alert: Annotated[
        bool, typer.Option("--test-alert", help="Have the running service raise a harmless alert.")
    ] = False,
) -> None:
    """Say what is wrong with the settings, brokers, topics or archive, and when each alert will be armed."""
    from flows.service.checkup import Problem, ask_for_test_alert, findings

    settings = common.settings_of(context)
    if test_alert:
        ask_for_test_alert(settings)
        print(
            "The service has raised the alert `test`. It should reach you within two minutes, and then clear."
        )
        return
    problems = 0
    for finding in findings(settings.only(markets or ())):
        problems += isinstance(finding, Problem)
        print(common.printable(f"PROBLEM: {finding}" if isinstance(finding, Problem) else finding))
    print(f"{problems} to mend." if problems else "Nothing is wrong.")
    raise typer.Exit(1 if problems else 0)
