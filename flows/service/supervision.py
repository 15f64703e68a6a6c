"""Running the service's parts side by side."""

import threading
from collections.abc import Callable, Mapping

from flows.engine import Stopped


def run_together(parts: Mapping[str, Callable[[], None]], stop: threading.Event) -> None:
    """Each part in a thread. When one ends, all are stopped, and the first failure is raised."""
    failures: list[BaseException] = []

    def run(part: Callable[[], None]) -> None:
        try:
            part()
        except Stopped:
            pass
        except BaseException as failure:
            failures.append(failure)
        stop.set()

    threads = [
        threading.Thread(target=run, args=[part], name=name, daemon=True) for name, part in parts.items()
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(1)  # A signal's handler runs only when this thread does.
    if failures:
        raise failures[0]
