import os
import pty
import select
import subprocess
import sys

from tests.support.archives import numbers, records, write_lines
from tests.support.nats import wait_until


def test_on_a_terminal_it_shows_progress_and_obeys_keys(server, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", records(100))
    subscriber = server.subscribe()
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "replay_console.cli",
            "play",
            path,
            "--server",
            server.url,
            "--interval",
            "1h",
            "--pause-when",
            ".n == 50",
        ],
        stdin=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm", "COLUMNS": "100"},
        preexec_fn=lambda: os.login_tty(os.dup(theirs)),
    )
    screen = bytearray()

    def shows(text):
        screen.extend(os.read(ours, 65536) if select.select([ours], [], [], 0.01)[0] else b"")
        return text in screen

    wait_until(lambda: shows(b"next in") and shows(b"1 sent"))
    os.write(ours, b".")
    wait_until(lambda: shows(b"paused  record 2"))
    os.write(ours, b"g50\r.")
    wait_until(lambda: shows(b"paused  record 50"))
    os.write(ours, b" ")
    wait_until(lambda: shows(b"before 51: Space goes on"))
    os.write(ours, b"q")
    wait_until(lambda: shows(b"Stopped: 3 messages"))
    assert (process.wait(), numbers(subscriber.payloads(3))) == (130, [0, 1, 49])
