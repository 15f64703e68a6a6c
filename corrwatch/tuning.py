"""Defaults of the interpreter and its libraries that suit a service of large batches badly."""

import atexit
import ctypes
import gc
import os
import sys
import threading
from functools import cache

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "mallinfo2")
_M_ARENA_MAX = -8
_KEPT_FREE = 60 << 20
_RELEASE_EVERY = 10.0


def tune_process() -> None:
    """Call it before NumPy or Arrow is imported, and before any thread starts."""
    # The matrices are small and the cores few: BLAS threads that spin while idle cost more than they give.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

    # Looking for cycles after every 700 new objects costs as much as all the rest of ingest. A batch's
    # messages form none, and are gone before this count is reached. Older objects get their turn sooner.
    gc.set_threshold(60_000, 2, 2)
    atexit.register(gc.freeze)  # A last look through all the libraries' objects takes a tenth of a second.

    # SQLite lets go of the GIL at each row, and while another thread computes a scrape would wait 5 ms.
    sys.setswitchinterval(0.0005)

    # glibc returns free memory to the kernel once it is twice the largest block ever freed (mallopt(3),
    # "dynamic mmap threshold"), and the next batch pays in page faults. So free a large, untouched block.
    bytes(_KEPT_FREE // 2)

    # One heap, so that what one part frees serves the next. Each thread would get its own, and Arrow another,
    # and each stays as large as its worst moment ever made it. The threads mostly take turns anyway.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def keep_releasing_memory(stop: threading.Event) -> None:
    while not stop.wait(_RELEASE_EVERY):
        release_memory()


def release_memory() -> None:
    """Free what a process that runs for months would otherwise keep."""
    # A page leaves its figures in a cycle, since a Jinja macro and its context hold each other, and Infomap
    # its network. They are few objects with many numbers, so the collector's own count comes far too late.
    gc.collect()
    _freeze_once_for(len(sys.modules))
    # After a peak, glibc returns only what lies beyond the last block in use.
    if _IS_GLIBC and _free_in_heap() > _KEPT_FREE:
        _LIBC.malloc_trim(0)


@cache
def _freeze_once_for(modules: int) -> None:
    """The libraries' objects stay for good, and each look through them would hold up a scrape.

    Any cycle that is alive just then stays too, but only a new import brings that about again.
    """
    gc.freeze()


class _HeapStatistics(ctypes.Structure):
    """See mallinfo2(3)."""

    _fields_ = (("others", ctypes.c_size_t * 8), ("fordblks", ctypes.c_size_t), ("keepcost", ctypes.c_size_t))


def _free_in_heap() -> int:
    _LIBC.mallinfo2.restype = _HeapStatistics
    return int(_LIBC.mallinfo2().fordblks)
