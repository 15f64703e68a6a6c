"""Small named values of a market, a watch or the service."""

from typing import Any

import msgspec

from corrwatch.archive.database import Database


class Memos:
    def __init__(self, database: Database, owner: str) -> None:
        self._database, self._owner = database, owner

    def get(self, key: str, default: Any = None) -> Any:
        text = self._database.value("SELECT value FROM memos WHERE owner = ? AND key = ?", self._owner, key)
        return default if text is None else msgspec.json.decode(text)

    def put(self, key: str, value: object) -> None:
        text = msgspec.json.encode(value).decode()
        self._database.change("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)", self._owner, key, text)
