import json
import multiprocessing

import pytest

from replay_console.resources import resource
from tests.support.nats import Client


def test_the_sample_plays_into_a_private_server_that_ends_with_the_window(operator, monkeypatch):
    monkeypatch.setenv("NATS_CREDS", "meant-for-another-server.creds")
    operator.click(operator.tabs.records.welcome.sample)
    operator.reach("playing")
    url = operator.models.server.url
    assert url in operator.controls.server.text()
    operator.wait(lambda: operator.rows("Monitor"))
    first = resource("sample/events.jsonl").read_text(encoding="utf-8").splitlines()[0]
    assert operator.rows("Monitor")[-1][1:] == [f"events.{json.loads(first)['type']}", first]

    operator.leave()
    with pytest.raises(ConnectionRefusedError):
        Client(int(url.rpartition(":")[2]), ">")
    operator.wait(lambda: not multiprocessing.active_children())


def test_a_private_server_that_died_is_replaced(operator, archive):
    operator.fill(archive(2)[0], local=True, interval="0")
    operator.play_through()
    server = operator.models.server
    server._server.stop()
    operator.wait(lambda: not server._watcher.is_alive())
    operator.models.player.clear()
    assert operator.play_through().success == 2
