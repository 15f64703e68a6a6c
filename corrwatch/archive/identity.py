"""Telling the archive's file from a copy that was put in its place.

SQLite applies whatever write-ahead log lies beside a file, and the log of one copy corrupts another. So
each writer puts a random number in the file, and the same number in a note beside the log.
"""

import secrets
import sqlite3
from contextlib import closing
from pathlib import Path


class Identity:
    def __init__(self, database: Path) -> None:
        self._database = database
        self.log = database.with_name(f"{database.name}-wal")
        self._note = database.with_suffix(".id")
        self._confirmed: tuple[int, int] | None = None

    def renew(self, writer: sqlite3.Connection) -> None:
        """Without a note nothing is checked, so a crash in here does no harm."""
        self._note.unlink(missing_ok=True)
        number = secrets.randbits(62)
        # A reader can hold the checkpoint up, and a start must not wait for a long backup.
        writer.executescript(
            f"REPLACE INTO identity (rowid, number) VALUES (1, {number}); PRAGMA wal_checkpoint(PASSIVE)"
        )
        if self._in_file() == (written := _mark(writer)):
            self._note.write_text(written)

    def is_replaced(self) -> bool:
        """Whether there is a log that was written for another file."""
        try:
            status = self._database.stat()
            version = status.st_ctime_ns, status.st_size
            if version == self._confirmed:
                return False
            if not (noted := self._note.read_text(errors="replace")) or not self.log.stat().st_size:
                return False
        except FileNotFoundError:
            return False
        found = self._in_file()
        if found == noted:
            self._confirmed = version
        return found not in (None, noted)

    def _in_file(self) -> str | None:
        """The mark in the file without its log. None if it needs the log, as in the midst of a checkpoint.

        A plain `open` would release SQLite's locks.
        """
        with closing(sqlite3.connect(f"{self._database.absolute().as_uri()}?immutable=1", uri=True)) as file:
            try:
                return _mark(file)
            except sqlite3.DatabaseError as error:
                return None if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT else ""


def _mark(connection: sqlite3.Connection) -> str:
    """A backup of the running service has the same number, but SQLite gives it another schema version."""
    return str(connection.execute("SELECT * FROM identity, pragma_schema_version").fetchall())
