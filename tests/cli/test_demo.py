import os
import signal
import sys

import pytest

from replay_console.resources import resource

pytestmark = pytest.mark.server
RECORDS = len(resource("sample/events.jsonl").read_bytes().splitlines())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_shows_what_a_subscriber_received(command, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    result = command("demo", env={**os.environ, "NATS_CREDS": "for-another-server.creds"})
    assert result.returncode == 0, result.stderr
    assert f"received {RECORDS:,} messages" in result.stdout
    assert "events.timeout" in result.stdout and "byte for byte" in result.stdout


def test_an_interrupted_demo_claims_nothing(command):
    demo = command("demo", "--terminal", wait=False)
    demo.stderr.readline()
    demo.send_signal(signal.SIGINT)
    output, errors = demo.communicate(timeout=60)
    assert (demo.returncode, "byte for byte" in output, "Traceback" in errors) == (130, False, False)
