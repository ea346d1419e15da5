import json
import urllib.error
import urllib.request

import pytest

from replay_console.core import Replay
from tests.support.archives import records
from tests.support.clock import StillClock
from tests.support.nats import free_port, wait_until


def test_metrics_and_health_are_served_while_it_runs(job):
    port = free_port()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with opener.open(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.read().decode()

    with Replay(job([b"bad", *records(2)], loop=True, interval="0", metrics_port=port), clock=StillClock()):
        wait_until(lambda: "file_input_files_processed_total 1.0" in get("/metrics"))
        for name, value in [
            ("lines_read", 3),
            ("lines_published", 2),
            ("parse_errors", 1),
            ("bytes_read", 20),
        ]:
            assert f"file_input_{name}_total {value}.0" in get("/metrics")
        assert json.loads(get("/health"))["healthy"]
    with pytest.raises(urllib.error.URLError):
        get("/health")
