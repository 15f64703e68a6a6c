"""What runs where a job does, in a process of the pool or on a Dask worker."""

import pickle
import platform
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

Terms = dict[str, str]

PROCESSOR = "processor"
_DISTRIBUTIONS = ("corrwatch", "gensim", "infomap", "numpy", "pyarrow", "scikit-learn", "scipy")
_PACKAGES = ("analytics", "connectors", "corrwatch", "flows")


class OtherTermsError(Exception):
    """A job has reached a worker that might give it another result."""


def on_one_thread(work: Callable[[Job], Result], job: Job) -> Result:
    """The number of threads can change the rounding.

    The limit is never lifted, since it is the whole process's, and a worker may run other jobs beside this.
    """
    _libraries().limit(limits=1)
    return work(job)


@cache
def terms() -> Terms:
    """All that a result depends on besides its job. BLAS and NumPy round differently on other processors."""
    root = Path(__file__).parents[2]
    source = sorted(file for package in _PACKAGES for file in (root / package).rglob("*.py"))
    kernels = {str(one.get("architecture")) for one in _libraries().select(user_api="blas").info()}
    extensions = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **{name: version(name) for name in _DISTRIBUTIONS},
        "source of corrwatch": sha256(b"".join(map(Path.read_bytes, source))).hexdigest()[:12],
        PROCESSOR: " ".join([platform.machine(), *sorted(kernels), *extensions]),
    }


def perform(expected: Terms, pickled: bytes) -> object:
    """A Dask task. Its work and job come as bytes, which neither the scheduler nor an unfit worker opens."""
    if terms() != expected:
        raise OtherTermsError
    return on_one_thread(*pickle.loads(pickled))


def _libraries() -> ThreadpoolController:
    """Those that have threads. It sees only what is loaded, and gensim brings in SciPy's BLAS late."""
    import_module("scipy.linalg")
    return ThreadpoolController()
