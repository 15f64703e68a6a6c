"""The SQLite file: its format, its one writer, and its transactions."""

import sqlite3
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from connectors.errors import InputError
from corrwatch.archive import formats
from corrwatch.archive.formats import APPLICATION_ID, FORMAT
from corrwatch.archive.identity import Identity

FILE_NAME = "archive.sqlite3"

_RESTORE = "Restore a backup, or move the file away and load the history again."
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some space and start again; nothing that was stored is lost.",
    sqlite3.SQLITE_IOERR: "Check that the disk is sound and not full, and start again.",
    sqlite3.SQLITE_READONLY: "Make the folder and its files writable.",
    sqlite3.SQLITE_CANTOPEN: "Check the permissions of the folder and its files.",
    sqlite3.SQLITE_BUSY: "Close the other program that is writing to it.",
    sqlite3.SQLITE_CORRUPT: _RESTORE,
    sqlite3.SQLITE_NOTADB: _RESTORE,
}


class ArchiveError(InputError):
    """The archive cannot be read or written."""


class InUseError(ArchiveError):
    """Another process is the archive's writer."""


class DamagedError(ArchiveError):
    def __init__(self, what: str) -> None:
        super().__init__(f"The archive is damaged: {what}. {_RESTORE}")


def is_being_written(folder: Path) -> bool:
    try:
        with _lock(folder):
            return False
    except Timeout:
        return True


def _lock(folder: Path) -> BaseFileLock:
    return FileLock(folder / "archive.lock", blocking=False, thread_local=False)


class Database:
    def __init__(self, folder: Path, *, writable: bool) -> None:
        self.path = folder / FILE_NAME
        self.writable = writable
        self._identity = Identity(self.path)
        self._idle_readers: deque[sqlite3.Connection] = deque()
        self._turn = threading.RLock()
        self._writing_thread: int | None = None
        self._listeners: dict[str, list[threading.Event]] = defaultdict(list)
        self._announced: set[str] = set()
        self._format = FORMAT
        with ExitStack() as held, self._explaining():
            if writable:
                self._open_for_writing(held)
            elif found := self._stored_format():
                self._format = found
            else:
                raise ArchiveError(
                    f"There is no archive in {folder}. Make one with `corrwatch backfill` or `run`, "
                    "or point CORRWATCH_DATA_DIR at yours."
                )
            self._held = held.pop_all()

    @property
    def is_current(self) -> bool:
        """Whether the file has the present format, as it does once this version has written to it."""
        return self._format == FORMAT

    def _open_for_writing(self, held: ExitStack) -> None:
        folder = self.path.parent
        folder.mkdir(parents=True, exist_ok=True)
        try:
            held.enter_context(_lock(folder))
        except Timeout:
            raise InUseError(
                f"Another corrwatch is writing the archive in {folder}. Stop it first."
            ) from None
        found = self._stored_format()
        self._writer = held.enter_context(closing(self._connect("rwc")))
        self._writer.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864"
        )
        if found < FORMAT:
            formats.upgrade(self._writer, found)
        self._identity.renew(self._writer)
        self._inode = self.path.stat().st_ino

    def _stored_format(self) -> int:
        """0 if the file is yet to be set up. One that is not ours, or is too new, is refused."""
        if not self.path.exists():
            return 0
        if self._identity.is_replaced():
            raise ArchiveError(
                f"{self.path} was replaced, and the log of the file before it would corrupt it. "
                f"Delete {self._identity.log} and start again."
            )
        with closing(self._connect("ro")) as connection:
            application, version, tables = connection.execute(
                """SELECT *, (SELECT count(*) FROM sqlite_schema)
                FROM pragma_application_id, pragma_user_version"""
            ).fetchone()
        if tables and application != APPLICATION_ID:
            raise ArchiveError(f"{self.path} is not a corrwatch archive.")
        if version > FORMAT:
            raise ArchiveError(
                f"{self.path} has format {version}, and this corrwatch reads up to {FORMAT}. "
                "Upgrade corrwatch; the archive was not touched."
            )
        return int(version) if tables else 0

    def _connect(self, mode: str) -> sqlite3.Connection:
        address = f"{self.path.absolute().as_uri()}?mode={mode}"
        return sqlite3.connect(address, uri=True, timeout=30, isolation_level=None, check_same_thread=False)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if remedy is None:
                raise
            raise ArchiveError(f"The archive {self.path} cannot be used: {error}. {remedy}") from error
        except UnicodeDecodeError as error:  # SQLite quotes the damaged schema in its message.
            raise DamagedError("its schema cannot be read") from error
        except OSError as error:
            raise ArchiveError(f"The archive {self.path} cannot be used: {error.strerror}.") from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, or the one that this thread is already in. Other threads wait their turn."""
        with self._turn, self._explaining():
            if self._writing_thread is not None:
                yield self._writer
                return
            self.check_in_place()
            self._writing_thread = threading.get_ident()
            try:
                with self._writer:
                    self._writer.execute("BEGIN IMMEDIATE")
                    yield self._writer
            finally:
                self._writing_thread = None
                while self._announced:
                    for listener in self._listeners[self._announced.pop()]:
                        listener.set()

    def listen(self, subject: str) -> threading.Event:
        """An event that is set after each of this process's transactions that announces the subject."""
        self._listeners[subject].append(event := threading.Event())
        return event

    def announce(self, subject: str) -> None:
        with self.writing():
            self._announced.add(subject)

    def check_in_place(self) -> None:
        """SQLite would go on writing to a file that has lost its name, and all of that would be lost."""
        with self._explaining():
            if (
                not self.path.exists()
                or self.path.stat().st_ino != self._inode
                or self._identity.is_replaced()
            ):
                raise ArchiveError(
                    f"The archive {self.path} was deleted or replaced while in use. Start again."
                )

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Read what is committed, and what this thread's own transaction has written."""
        with self._explaining():
            if self._writing_thread == threading.get_ident():
                return self._writer.execute(sql, parameters).fetchall()
            try:
                reader = self._idle_readers.pop()
            except IndexError:
                reader = self._connect("ro")
                formats.read_as_current(reader, self._format)
            try:
                return reader.execute(sql, parameters).fetchall()
            except sqlite3.OperationalError:
                if self._format < FORMAT and self._stored_format() != self._format:
                    raise ArchiveError(f"{self.path} has just been upgraded. Run this again.") from None
                raise
            finally:
                self._idle_readers.append(reader)

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.query(sql, *parameters)
        return rows[0][0] if rows else None

    def change(self, sql: str, *parameters: object) -> int:
        """Run one statement, and return how many rows it changed."""
        with self.writing() as connection:
            return connection.execute(sql, parameters).rowcount

    def vacuum_into(self, path: Path) -> None:
        """Write a compact copy of one moment, in the file's own format."""
        with self._explaining(), closing(self._connect("ro")) as plain:
            plain.execute("VACUUM INTO ?", [str(path)])

    def sync(self) -> None:
        """Make all that is committed outlast a power cut."""
        with self._turn, self._explaining():
            self._writer.execute("PRAGMA wal_checkpoint(FULL)")

    def size(self) -> int:
        """Bytes on disk, the write-ahead log included."""
        return sum(file.stat().st_size for file in self.path.parent.glob(f"{FILE_NAME}*"))

    def close(self) -> None:
        while self._idle_readers:
            self._idle_readers.pop().close()
        with self._turn, ExitStack() as last:
            # The last connection to close copies the log into the file, unless it only reads.
            with suppress(sqlite3.Error):
                if self.writable and self._identity.is_replaced():
                    last.enter_context(closing(self._connect("ro"))).execute("PRAGMA user_version")
            self._held.close()
