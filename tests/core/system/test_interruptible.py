import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from replay_console.core import Job, Replay, ReplayError
from replay_console.core.system.interruptible import Call
from tests.support.archives import write_lines

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and ps")

ENDLESS = "def again: again; again"
ENDLESS_JOBS = {
    "where": {"where": ENDLESS},
    "map": {"map": ENDLESS, "workers": 2},
    "record_start": {"record_start": "^(a+)+$"},
    "timestamp_pattern": {"timestamp_pattern": "(a*a*a*a*a*a*a*a*a*a*a*b)"},
    "an output's map": {"out": None, "ports": {"outputs": [{"type": "console", "map": ENDLESS}]}},
}


def processes():
    """The parent and the state of each process."""
    listed = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True).stdout
    return {int(pid): (int(parent), state) for pid, parent, state in map(str.split, listed.splitlines())}


def busy_helper_of(pid):
    """Waits for it. It is the child of the process that watches it."""
    while True:
        now = processes()
        for child, (parent, state) in now.items():
            if state.startswith("R") and now.get(parent, [0])[0] == pid:
                return child
        time.sleep(0.05)


def wait_for_end_of(pid):
    while pid in processes():
        time.sleep(0.05)


@pytest.mark.parametrize("name", ENDLESS_JOBS)
def test_ctrl_c_ends_endless_work(command, tmp_path, name):
    job = {
        "path": write_lines(tmp_path / "a.txt", [b"a" * 99 + b"!"] * 2),
        "out": "b.txt",
        **ENDLESS_JOBS[name],
    }
    (tmp_path / "job.json").write_text(json.dumps(job))
    run = command("play", "--job", "job.json", wait=False)
    helper = busy_helper_of(run.pid)
    run.send_signal(signal.SIGINT)
    said = run.communicate()[1]
    assert run.returncode == 130 and "Traceback" not in said
    assert "Stopped" in said or name in ("record_start", "timestamp_pattern")  # these stick before the start
    wait_for_end_of(helper)


def test_a_helper_ends_when_its_caller_is_killed(command, tmp_path):
    run = command("find", write_lines(tmp_path / "a.jsonl", [b"1"]), "--where", ENDLESS, wait=False)
    helper = busy_helper_of(run.pid)
    run.kill()
    run.communicate()
    wait_for_end_of(helper)


def test_a_program_can_stop_a_replay_that_is_stuck_in_jq(tmp_path):
    replay = Replay(
        Job(path=write_lines(tmp_path / "a.jsonl", [b"1"]), map=ENDLESS, interval="0"), output=print
    )
    with replay:
        helper = busy_helper_of(os.getpid())
        assert replay.stop(60).status == "stopped"
    wait_for_end_of(helper)


def test_a_helper_that_dies_is_an_error_and_the_next_call_gets_a_new_one():
    with (
        pytest.raises(ReplayError, match="a test ended its process"),
        closing(Call("a test", os._exit, 1)) as call,
    ):
        list(call)
    with closing(Call("a test", range, 9)) as call:
        assert list(call) == list(range(9))
