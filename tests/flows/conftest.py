from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest


@pytest.fixture(scope="module", autouse=True)
def pool_without_processes():
    """Spawning and importing would be most of an in-process test's time. The commands use the real pool."""
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr("flows.backfill.open_pool", lambda *_: nullcontext(pool))
        yield
