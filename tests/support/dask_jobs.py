"""Jobs that a Dask worker can import."""

import os
import threading
import time

from threadpoolctl import threadpool_info


def meet(job):
    """Ends only when so many threads run one at the same time."""
    folder, count = job
    name = f"{os.getpid()}-{threading.get_ident()}"
    (folder / name).touch()
    _wait(lambda: len(list(folder.iterdir())) == count)
    return name


def held(folder):
    """Runs until the file `go` is there."""
    (folder / "begun").touch()
    _wait((folder / "go").exists)
    return os.getpid()


def threads_of_libraries(_):
    return {one["num_threads"] for one in threadpool_info()}


def _wait(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
