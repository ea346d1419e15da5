"""Run it with `pytest examples/pricing`. The `replay` fixture comes with Replay Console."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def service(replay):
    command = [sys.executable, Path(__file__).with_name("service.py"), replay.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield
        finally:
            process.terminate()


def test_every_order_is_priced_once_and_in_time(replay):
    got = replay.play(
        "orders.jsonl",
        subject="orders.created",
        wait_for="ORDERS/pricer",
        capture="orders.priced",
        key="order_id",
        require=".latency.p99 < 2",
    )
    got.assert_matches("priced.jsonl", key="order_id", ignore=["event_id", "at"])


def test_a_quote_is_the_price_of_the_order(replay):
    got = replay.play("orders.jsonl", subject="orders.quote", request=True, limit=1)
    assert got.values == [{"order_id": 1001, "net": 2500, "vat": 625, "total": 3125}]
