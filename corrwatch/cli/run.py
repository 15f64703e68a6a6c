"""`corrwatch run`."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import MarketNames


def run(
    context: typer.Context,
    markets: MarketNames = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Close periods and judge alerts by event time, not by the clock.")
    ] = False,
    workers: Annotated[
        int, typer.Option(min=1, max=64, help="Threads that read and decode, in each process.")
    ] = 1,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT,...",
            help="Every process's address, for ingest over several. The port trusts whoever reaches it.",
        ),
    ] = None,
    process: Annotated[
        int, typer.Option(min=0, help="This one's place in --cluster; 0 holds the archive.")
    ] = 0,
) -> None:
    """Run the service: read Kafka, and serve the metrics and the page."""
    settings, stop = common.settings_of(context), common.stop_on_signals()

    from corrwatch.archive import Archive
    from flows.engine import Cluster
    from flows.service.cluster import serve_as_peer
    from flows.service.startup import serve

    settings = settings.only(markets or ())
    layout = Cluster(workers, _addresses(cluster, process), process)
    with _then_exit() if cluster else nullcontext():
        if process > 0:
            serve_as_peer(settings, layout, stop)
            return
        with Archive(settings.data_dir, writable=True) as archive:
            if archive.demo_plan():
                raise InputError(f"{settings.data_dir} holds the demo's data. Give real data its own folder.")
            tallies = serve(archive, settings, stop, replay=replay, cluster=layout)
        for name, tally in tallies.items():
            common.print_summary(name, tally)


def _addresses(cluster: str | None, process: int) -> list[str]:
    from corrwatch.settings.service import host_and_port

    try:
        addresses = [host_and_port(address.strip()) for address in cluster.split(",")] if cluster else []
    except ValueError as error:
        raise InputError(f"An address in --cluster is wrong: {error}.") from None
    if len(addresses) == 1 or process >= max(len(addresses), 1):
        raise InputError("--cluster needs two addresses or more, and --process counts them from 0.")
    return addresses


@contextmanager
def _then_exit() -> Iterator[None]:
    """A cluster's threads cannot be joined, and would keep the interpreter from ending."""
    failed = True
    try:
        yield
        failed = False
    except InputError as error:
        common.print_error(error)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(failed)
