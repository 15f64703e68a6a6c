"""Verifying and copying the archive."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from corrwatch.archive.blobs import unseal
from corrwatch.archive.database import FILE_NAME, ArchiveError, DamagedError, Database

_BLOBS = "facts.chunk", "records.reading", "records.state", "alerts.alert", "cache.value"


def verify(database: Database) -> None:
    """Check SQLite's structure and every blob's checksum, or raise `DamagedError`."""
    if (finding := database.value("PRAGMA quick_check(1)")) != "ok":
        raise DamagedError(finding.splitlines()[-1])
    for column in _BLOBS:
        table, _, name = column.partition(".")
        for (row,) in database.query(f"SELECT rowid FROM main.{table}"):
            if (blob := database.value(f"SELECT {name} FROM main.{table} WHERE rowid = ?", row)) is not None:
                unseal(blob)


def _vacuum_into(database: Database, draft: Path) -> None:
    try:
        database.vacuum_into(draft)
    except ArchiveError as error:
        if getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise OSError("its disk is full") from error
        raise


def copy_archive(database: Database, target: Path) -> None:
    """A snapshot of one moment. It takes the target's name only when it is whole and verified."""
    if target.exists():
        raise ArchiveError(f"{target} exists already. Name a new file.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".corrwatch-") as folder:
            draft = Path(folder) / FILE_NAME
            _vacuum_into(database, draft)
            with closing(Database(draft.parent, writable=False)) as copy:
                verify(copy)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise ArchiveError(f"{target} cannot be written: {error}.") from error
