"""The imported series of one corrwatch instance in a running Prometheus.

Prometheus never overwrites a sample, and of two at one time it keeps either. So whatever differs is deleted
through the admin API, and written again as blocks that the server finds in its data folder.
"""

import json
import logging
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from tenacity import (
    RetryError,
    Retrying,
    retry_if_exception_type,
    retry_if_not_result,
    stop_after_delay,
    wait_fixed,
)

from connectors.errors import InputError
from corrwatch.history import ORIGIN, ORIGIN_LABEL

# Prometheus looks for new blocks once a minute.
LOAD_SECONDS = 150

log = logging.getLogger(__name__)


class Point(NamedTuple):
    metric: str
    labels: tuple[tuple[str, str], ...]
    """Sorted by name, without those that every imported series has."""
    seconds: int
    value: float


class Replaced(NamedTuple):
    samples: int
    """How many Prometheus now holds."""
    since: int | None
    """The time of the first change, if there was any."""


class _Change(NamedTuple):
    since: int
    digest: int
    """Of the samples that the watch should then have."""


@dataclass(frozen=True)
class HistoryStore:
    url: str
    folder: Path
    job: str
    instance: str

    def __post_init__(self) -> None:
        if not (self.folder / "wal").is_dir():
            raise InputError(f"{self.folder} is not the data folder of a Prometheus: it has no wal folder")
        if not shutil.which("promtool"):
            raise InputError("promtool is not on PATH: it comes with Prometheus")

    def read(self, watch: str) -> set[Point]:
        reply = self._post("query", query=f"{self._selector(watch=watch)}[100y]").json()
        samples = set()
        for series in reply["data"]["result"]:
            metric = series["metric"].pop("__name__")
            labels = tuple(sorted(series["metric"].items() - self._identity.items()))
            samples |= {Point(metric, labels, int(at), float(value)) for at, value in series["values"]}
        return samples

    def replace(self, watches: Collection[str], samples_of: Callable[[str], set[Point]]) -> Replaced:
        """Make Prometheus hold exactly the samples of these watches.

        They are compared one watch at a time, which bounds the memory, and a change to one rewrites no other.
        """
        changes: dict[str, _Change] = {}
        held = 0
        # Built inside the data folder, the blocks can move into place whole.
        with tempfile.TemporaryDirectory(prefix="corrwatch-", dir=self.folder) as staging:
            source = Path(staging, "samples.txt")
            with source.open("w", encoding="utf-8") as file:
                for watch in {*watches, *self._imported_watches()}:
                    wanted = samples_of(watch) if watch in watches else set()
                    held += len(wanted)
                    if differences := self.read(watch) ^ wanted:
                        since = min(sample.seconds for sample in differences)
                        changes[watch] = _Change(since, hash(frozenset(wanted)))
                        file.writelines(self._lines(one for one in wanted if one.seconds >= since))
            if not changes:
                return Replaced(held, None)
            blocks = self._build_blocks(source) if source.stat().st_size else []
            for watch, change in changes.items():
                series = {"match[]": self._selector(watch=watch), "start": change.since}
                self._post("admin/tsdb/delete_series", **series)
            for block in blocks:
                block.rename(self.folder / block.name)
        self._post("admin/tsdb/clean_tombstones")
        log.info("Waiting up to a minute for Prometheus to load %d blocks.", len(blocks))
        for watch, change in changes.items():
            self._await(watch, change.digest)
        return Replaced(held, min(change.since for change in changes.values()))

    def _imported_watches(self) -> set[str]:
        """The series that version 0.1.0 imported have no watch, which PromQL writes as the empty name."""
        reply = self._post("series", **{"match[]": self._selector()}).json()
        return {labels.get("watch", "") for labels in reply["data"]}

    @property
    def _identity(self) -> dict[str, str]:
        return {"job": self.job, "instance": self.instance, ORIGIN_LABEL: ORIGIN}

    def _selector(self, **labels: str) -> str:
        return _braces(self._identity | labels)

    def _post(self, endpoint: str, **form: Any) -> httpx.Response:
        try:
            reply = httpx.post(f"{self.url.rstrip('/')}/api/v1/{endpoint}", data=form, timeout=600)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise InputError(f"cannot reach Prometheus at --url: {error}") from error
        if "admin APIs disabled" in reply.text:
            raise InputError("Prometheus must be started with --web.enable-admin-api")
        if not reply.is_success:
            raise InputError(f"Prometheus answered {endpoint} with {reply.status_code}: {reply.text[:200]!r}")
        return reply

    def _lines(self, samples: Iterable[Point]) -> Iterator[str]:
        # promtool drops, in silence, a sample that is not later than the one before it.
        for (metric, labels), series in groupby(sorted(samples), key=lambda sample: sample[:2]):
            name = metric + _braces(dict(labels) | self._identity)
            yield from (f"{name} {sample.value!r} {sample.seconds}\n" for sample in series)

    def _build_blocks(self, source: Path) -> list[Path]:
        with source.open("a") as file:
            file.write("# EOF\n")
        command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=8760h"]
        done = subprocess.run([*command, source, source.parent], capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"promtool could not write blocks in {self.folder}: {done.stderr.strip()}")
        return [meta.parent for meta in source.parent.glob("*/meta.json")]

    def _await(self, watch: str, digest: int) -> None:
        """A block that is not loaded yet would escape the next run's deletion."""
        until_loaded = Retrying(
            retry=retry_if_not_result(bool) | retry_if_exception_type(InputError),
            wait=wait_fixed(2),
            stop=stop_after_delay(LOAD_SECONDS),
        )
        try:
            until_loaded(lambda: hash(frozenset(self.read(watch))) == digest)
        except RetryError as error:
            raise InputError(
                f"Prometheus does not show the history: is {self.folder} its data folder, "
                "and was it started with --storage.tsdb.retention.time=100y?"
            ) from error


def _braces(labels: Mapping[str, str]) -> str:
    r"""Labels as both PromQL and OpenMetrics write them.

    >>> print(_braces({"job": 'a "b"', "state": "2"}))
    {job="a \"b\"",state="2"}
    """
    return (
        "{"
        + ",".join(f"{name}={json.dumps(text, ensure_ascii=False)}" for name, text in labels.items())
        + "}"
    )
