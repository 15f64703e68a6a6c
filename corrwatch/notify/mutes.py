"""Mutes. They are a file in the data directory, since only the service writes the archive."""

from pathlib import Path

import msgspec
from filelock import FileLock

from connectors.errors import InputError
from corrwatch.archive.alerts import Logged
from corrwatch.clock import DAY

FILE_NAME = "mutes.json"
LONGEST = 30 * DAY


class Mute(msgspec.Struct, frozen=True):
    watch: str
    alert: str | None
    """None for all of the watch's market alerts."""
    since: int
    until: int
    why: str = ""

    @property
    def target(self) -> str:
        return f"{self.watch}/{self.alert}" if self.alert else self.watch

    def in_force(self, now: int) -> bool:
        return self.since <= now < self.until

    def covers(self, logged: Logged, now: int) -> bool:
        """An escalation always gets through, and an operational alert does unless it is named."""
        if logged.watch != self.watch or not self.in_force(now) or logged.escalates:
            return False
        return logged.alert.name == self.alert if self.alert else logged.day is not None


def read_mutes(data_dir: Path) -> list[Mute]:
    """Those in force and those of late, oldest first. An unreadable file mutes nothing."""
    try:
        return msgspec.json.decode((data_dir / FILE_NAME).read_bytes(), type=list[Mute])
    except (OSError, msgspec.DecodeError):
        return []


def mutes_in_force(data_dir: Path, now: int) -> list[Mute]:
    return [mute for mute in read_mutes(data_dir) if mute.in_force(now)]


def set_mute(data_dir: Path, new: Mute) -> Mute | None:
    """Put a mute in place of the one of the same target, and return that one.

    Ended mutes are kept for a while, since a notification that waits is judged by when it was raised.
    """
    path, now = data_dir / FILE_NAME, new.since
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            mutes = [mute for mute in read_mutes(data_dir) if mute.until > now - LONGEST]
            old = next((mute for mute in mutes if mute.target == new.target and mute.until > now), None)
            mutes = [msgspec.structs.replace(mute, until=now) if mute is old else mute for mute in mutes]
            draft = path.with_suffix(".new")
            draft.write_bytes(msgspec.json.encode([*mutes, new] if new.until > now else mutes))
            draft.chmod(0o644)  # The service may run as another user.
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return old
