"""The demo, when its own broker is gone."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import httpx
import pytest

from connectors.errors import InputError
from flows.service import demo
from tests.support.servers import MockBroker, free_port, wait_until
from tests.support.simulated import settings_for


@pytest.mark.parametrize("asked_to_stop", [True, False])
def test_it_ends_cleanly_if_asked_and_else_says_why(asked_to_stop, servers, tmp_path, monkeypatch):
    broker, stop = servers(MockBroker()), threading.Event()
    monkeypatch.setattr(demo, "embedded_broker", lambda topics: nullcontext(broker.address))
    monkeypatch.setattr(demo, "_warm_up", lambda *_: None)
    monkeypatch.setattr(demo, "_DELIVERY_SECONDS", 4)
    settings = settings_for(tmp_path, listen=f"127.0.0.1:{free_port()}")
    running = ThreadPoolExecutor(1).submit(demo.run_demo, settings, tmp_path, stop, day_seconds=0.2, seed=0)
    wait_until(
        lambda: running.done() or "corrwatch_info" in httpx.get(f"http://{settings.listen}/metrics").text
    )
    broker.stop()
    if asked_to_stop:
        threading.Timer(0.5, stop.set).start()  # By then some rows are left unsent.
        assert set(running.result(30)) == {"fx", "equity", "xrp"}
    else:
        with pytest.raises(InputError, match="own broker is gone"):
            running.result(30)
