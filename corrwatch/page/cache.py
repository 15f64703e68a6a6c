"""Keeps the page cheap, however many people watch it and however fast the archive changes."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

Value = TypeVar("Value")

REST_FACTOR = 20
"""What took a second to build is not built again for this many, so it costs 5% of a core at most."""


class _Entry(NamedTuple, Generic[Value]):
    value: Value
    version: Hashable
    rests_until: float


class PageCache(Generic[Value]):
    """The last values built, by key. One is built at a time, and other threads get the old one meanwhile."""

    def __init__(self, size: int, clock: Callable[[], float] = time.monotonic, *, rests: bool = True) -> None:
        self._size, self._rests = size, rests
        self._clock = clock
        self._entries: OrderedDict[Hashable, _Entry[Value]] = OrderedDict()
        self._building = threading.Lock()

    def last(self, key: Hashable) -> Value | None:
        """The value that was built last, of whatever version."""
        return entry.value if (entry := self._entries.get(key)) else None

    def get(self, key: Hashable, version: Hashable, build: Callable[[], Value]) -> Value:
        """The value for this version of its inputs, or an older one that is still resting."""
        entry = self._entries.get(key)
        if entry and (
            entry.version == version or self._clock() < entry.rests_until or self._building.locked()
        ):
            return entry.value
        with self._building:
            entry = self._entries.get(key)
            if entry and entry.version == version:
                return entry.value
            started = self._clock()
            value = build()
            finished = self._clock()
            rest = REST_FACTOR * (finished - started) if self._rests else 0
            self._entries[key] = _Entry(value, version, finished + rest)
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
            return value
