"""The imported series of one corrwatch instance in a running Prometheus.

Prometheus never overwrites a sample, and of two at one time it keeps either. So whatever differs is deleted
through the admin API, and written again as blocks that the server finds in its data folder.
"""

import json
import logging
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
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

    def read(self) -> set[Point]:
        reply = self._post("query", query=f"{self._selector}[100y]").json()
        samples = set()
        for series in reply["data"]["result"]:
            metric = series["metric"].pop("__name__")
            labels = tuple(sorted(series["metric"].items() - self._identity.items()))
            samples |= {Point(metric, labels, int(at), float(value)) for at, value in series["values"]}
        return samples

    def replace(self, wanted: set[Point]) -> int | None:
        """Make Prometheus hold exactly these samples. Returns the time of the first change, if any."""
        differences = self.read() ^ wanted
        if not differences:
            return None
        since = min(sample.seconds for sample in differences)
        # Built inside the data folder, the blocks can move into place whole.
        with tempfile.TemporaryDirectory(prefix="corrwatch-", dir=self.folder) as staging:
            blocks = self._build_blocks(
                (sample for sample in wanted if sample.seconds >= since), Path(staging)
            )
            self._post("admin/tsdb/delete_series", **{"match[]": self._selector, "start": since})
            for block in blocks:
                block.rename(self.folder / block.name)
        self._post("admin/tsdb/clean_tombstones")
        log.info("Waiting up to a minute for Prometheus to load %d blocks.", len(blocks))
        self._await(wanted)
        return since

    @property
    def _identity(self) -> dict[str, str]:
        return {"job": self.job, "instance": self.instance, ORIGIN_LABEL: ORIGIN}

    @property
    def _selector(self) -> str:
        return _braces(self._identity)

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

    def _build_blocks(self, samples: Iterable[Point], staging: Path) -> list[Path]:
        # promtool drops, in silence, a sample that is not later than the one before it.
        lines = [
            f"{metric}{_braces(dict(labels) | self._identity)} {value!r} {seconds}\n"
            for metric, labels, seconds, value in sorted(samples)
        ]
        if not lines:
            return []
        source = staging / "samples.txt"
        source.write_text("".join(lines) + "# EOF\n", encoding="utf-8")
        command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=8760h"]
        done = subprocess.run([*command, source, staging], capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"promtool could not write blocks in {self.folder}: {done.stderr.strip()}")
        return [meta.parent for meta in staging.glob("*/meta.json")]

    def _await(self, wanted: set[Point]) -> None:
        """A block that is not loaded yet would escape the next run's deletion."""
        until_loaded = Retrying(
            retry=retry_if_not_result(bool) | retry_if_exception_type(InputError),
            wait=wait_fixed(2),
            stop=stop_after_delay(LOAD_SECONDS),
        )
        try:
            until_loaded(lambda: self.read() == wanted)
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
