"""The files behind the paths that a user gives: plain, compressed, inside zip archives or in folders."""

import bz2
import gzip
import io
import logging
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from connectors.errors import InputError

log = logging.getLogger(__name__)

HEAD_BYTES = 1 << 17
WORKBOOK_SUFFIXES = {".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"}
DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".zip"}
DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: io.BufferedReader(pa.CompressedInputStream(stream, "zstd")),
}
# zipfile raises RuntimeError for a password or an unknown method.
DAMAGE = (OSError, EOFError, RuntimeError, pa.ArrowException, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass
class Source:
    """One file's bytes, which can be read from the start any number of times."""

    path: PurePath
    """As messages show it; a zip archive stands in it like a folder."""
    size: int
    open_stored: Callable[[], IO[bytes]]
    sheet: str = ""
    """Its name in a workbook that has several."""
    _stored: IO[bytes] | None = None

    def __str__(self) -> str:
        return f"{self.path} sheet {self.sheet}" if self.sheet else str(self.path)

    @property
    def name(self) -> PurePath:
        """The file's own name, without the suffix of its compression."""
        return PurePath(self.path.stem if self.path.suffix.lower() in DECOMPRESSORS else self.path.name)

    @property
    def position(self) -> int:
        """How many of the `size` bytes have been read."""
        return 0 if not self._stored else self.size if self._stored.closed else self._stored.tell()

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes. Damage met inside the `with` block refuses the file."""
        with _refusing_damage(self.path), ExitStack() as stack:
            outer = self._stored
            stream = self._stored = stack.enter_context(self.open_stored())
            if decompress := DECOMPRESSORS.get(self.path.suffix.lower()):
                stream = stack.enter_context(decompress(stream))
            yield stream
            if outer and not outer.closed:
                self._stored = outer


def find_sources(paths: Sequence[Path]) -> list[Source]:
    """Every data file that the paths name or hold, in order."""
    # One archive is open at a time, since a folder may hold thousands; it closes as it leaves the cache.
    archive = lru_cache(maxsize=1)(zipfile.ZipFile)
    sources = []
    for path in paths:
        with _refusing_damage(path):
            found = [source for file in _files(path) for source in _unpacked(file, archive)]
        if not found:
            raise InputError(f"{path}: holds no CSV, JSON, Parquet or Excel file")
        sources += found
    return sources


def _files(path: Path) -> list[Source]:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: is a pipe or a device; save the data to a file first")
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    sources = [Source(file, file.stat().st_size, partial(file.open, "rb")) for file in files]  # type: ignore[arg-type]
    return _data_files(path, sources) if path.is_dir() else sources


def _unpacked(source: Source, archive: Callable[[PurePath], zipfile.ZipFile]) -> list[Source]:
    path = source.path
    if path.suffix.lower() != ".zip":
        return [source]

    def member(entry: zipfile.ZipInfo) -> Source:
        return Source(path / entry.filename.lstrip("/"), entry.file_size, lambda: archive(path).open(entry))

    with _refusing_damage(path):
        return _data_files(path, [member(entry) for entry in archive(path).infolist() if not entry.is_dir()])


def _data_files(root: PurePath, sources: list[Source]) -> list[Source]:
    """Leave out what comes along with data: hidden files, notes, and HistData's `.txt` beside each `.csv`."""
    paths = {source.path for source in sources}
    data = []
    for source in sources:
        if any(part.startswith((".", "~$", "__MACOSX")) for part in source.path.relative_to(root).parts):
            continue
        suffix = source.name.suffix.lower()
        note = suffix == ".txt" and source.path.with_suffix(".csv") in paths
        known = suffix in DATA_SUFFIXES | WORKBOOK_SUFFIXES
        if known and source.size and not note and source.name.stem.lower() != "readme":
            data.append(source)
        elif not note:
            log.warning("Skipping %s: %s", source, "not a data file" if source.size else "empty")
    return data


@contextmanager
def _refusing_damage(path: PurePath) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{path}: cannot be read: {''.join(filter(str.isprintable, cause))}") from error
