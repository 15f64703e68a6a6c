"""Running a dataflow, and the adapters that let plain functions be its sources and sinks."""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Generic, TypeVar

from bytewax.dataflow import Dataflow
from bytewax.errors import BytewaxRuntimeError
from bytewax.inputs import DynamicSource, StatelessSourcePartition
from bytewax.outputs import FixedPartitionedSink, StatefulSinkPartition
from bytewax.testing import cluster_main, run_main  # Where Bytewax documents them.

Item = TypeVar("Item")
Batches = Generator[Iterable[Item], None, None]


class Stopped(Exception):
    """The service was asked to stop while this was waiting."""


@dataclass(frozen=True)
class Cluster:
    """Where ingest runs. Process 0 holds the archive."""

    workers: int = 1
    addresses: Sequence[str] = ()
    process: int = 0

    @property
    def readers(self) -> int:
        return self.workers * max(len(self.addresses), 1)


class FlowRun:
    """One run of a dataflow, which ends when its inputs do, when `stop` is set, or at the first exception.

    Bytewax answers an exception with a panic, and in a cluster loses it. So sources, sinks and `guarded`
    steps keep theirs here. After the first, none of them runs again, and no offset passes a failed batch.
    """

    def __init__(self, stop: threading.Event) -> None:
        self.stop = stop
        self.failure: BaseException | None = None

    def call(self, step: Callable[..., Item], *arguments: Any) -> Item | None:
        if self.failure is None:
            try:
                return step(*arguments)
            except BaseException as failure:
                self.failure = self.failure or failure
        return None

    def guarded(self, step: Callable[..., Item]) -> Callable[[Any], Item | None]:
        """A step for `filter_map`."""
        return partial(self.call, step)

    def source(self, batches: Callable[[int, int], Batches[Item]]) -> DynamicSource[Item]:
        """Each worker runs `batches(worker, workers)`.

        With nothing to give, that should wait, for a second at most. A Bytewax worker that is left to wait
        for `next_awake` looks at the clock a thousand times a second, which takes 2% of a core for each flow.
        """
        return _GeneratorSource(batches, self)

    def sink(self, write: Callable[[Item], None] | None) -> FixedPartitionedSink[Item, None]:
        """Its one partition is offered only by the process that has a `write`, so every key leads there."""
        return _ArchiveSink(write and self.guarded(write))

    def run(self, flow: Dataflow, cluster: Cluster | None = None) -> None:
        """Bytewax's recovery stays off: the archive is the one home of progress."""
        try:
            if cluster is None or cluster.readers == 1:
                run_main(flow)  # type: ignore[no-untyped-call]
            else:
                cluster_main(  # type: ignore[no-untyped-call]
                    flow, list(cluster.addresses), cluster.process, worker_count_per_proc=cluster.workers
                )
        except BytewaxRuntimeError as error:  # From a step that is not guarded.
            cause: BaseException = error
            while isinstance(cause, BytewaxRuntimeError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None
        if self.failure:
            raise self.failure


@dataclass(frozen=True)
class _GeneratorSource(DynamicSource[Item]):
    batches: Callable[[int, int], Batches[Item]]
    run: FlowRun

    def build(self, step_id: str, worker_index: int, worker_count: int) -> StatelessSourcePartition[Item]:
        return _GeneratorPartition(self.batches(worker_index, worker_count), self.run)


class _GeneratorPartition(StatelessSourcePartition[Item]):
    def __init__(self, batches: Batches[Item], run: FlowRun) -> None:
        self._batches, self._run = batches, run

    def next_batch(self) -> Iterable[Item]:
        # Ending the input is the one way to stop Bytewax in which every item still reaches its sink.
        batch = None if self._run.stop.is_set() else self._run.call(lambda: next(self._batches, None))
        if batch is None:
            raise StopIteration
        return batch

    def next_awake(self) -> datetime:
        """Long ago, which means at once. Bytewax would pause for a millisecond after each empty batch.

        It counts the pause from before `next_batch`, so the present would make it rest as long as that took.
        """
        return datetime.fromtimestamp(0, UTC)

    def close(self) -> None:
        self._batches.close()


@dataclass(frozen=True)
class _ArchiveSink(FixedPartitionedSink[Item, None]):
    write: Callable[[Item], None] | None

    def list_parts(self) -> list[str]:
        return ["archive"] if self.write else []

    def build_part(
        self, step_id: str, for_part: str, resume_state: None
    ) -> StatefulSinkPartition[Item, None]:
        assert self.write is not None
        return _ArchivePartition(self.write)


class _ArchivePartition(StatefulSinkPartition[Item, None], Generic[Item]):
    def __init__(self, write: Callable[[Item], None]) -> None:
        self._write = write

    def write_batch(self, values: list[Item]) -> None:
        for value in values:
            self._write(value)

    def snapshot(self) -> None:
        return None
