"""The markets share a worker, and none may hold it while another's period waits to close."""

import time

import pytest

from flows.ingest.kafka import PollTimer


@pytest.mark.parametrize("start", [0.3, 0.9, 0.96, 0.999])
def test_each_market_has_a_turn_soon_after_a_whole_second(monkeypatch, start):
    timer, polls = PollTimer(markets=3), [start]
    monkeypatch.setattr(time, "time", lambda: polls[-1])
    while polls[-1] < start + 1:
        polls.append(polls[-1] + timer.wait())
    assert sum(1.01 <= at < 1.03 for at in polls) >= 3
    assert len(polls) < 35  # Each costs an idle service some CPU time.
