import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.nats import free_port, wait_until


@pytest.fixture
def job_file(tmp_path, archive):
    def write(**options):
        (tmp_path / "job.json").write_text(
            json.dumps({"path": archive(5)[0].name, "interval": "0", **options})
        )
        return "job.json"

    return write


def living():
    """Each process's parent and name, by its id."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat=,comm="], text=True)
    rows = (line.split(maxsplit=3) for line in listing.splitlines())
    return {int(pid): (int(parent), name) for pid, parent, state, name in rows if not state.startswith("Z")}


def descendants(ancestor, processes):
    children = [pid for pid, (parent, _) in processes.items() if parent == ancestor]
    return {pid for child in children for pid in (child, *descendants(child, processes))}


def test_start_and_quit_plays_the_job_and_returns_its_exit_code(command, job_file, server, archive):
    subscriber = server.subscribe()
    assert command("gui", job_file(server=server.url), "--start", "--quit").returncode == 0
    assert subscriber.payloads() == archive(5)[1]

    ended = command("gui", job_file(server=f"127.0.0.1:{free_port()}"), "--start", "--quit")
    assert ended.returncode == 3
    assert "connection refused" in ended.stderr and "Traceback" not in ended.stderr


def test_a_wrong_job_exits_2(command, job_file):
    ended = command("gui", job_file(interval="soon"), "--start", "--quit")
    assert (ended.returncode, "is not a duration" in ended.stderr) == (2, True)


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM])
def test_the_engine_and_the_private_server_end_with_the_window(command, job_file, tmp_path, death):
    job = job_file(local=True, interval="1h", out="copy.out", workers=2)
    window = command("gui", job, "--start", wait=False)
    wait_until(lambda: (tmp_path / "copy.out").exists())
    processes = living()
    family = descendants(window.pid, processes)
    assert any("nats-server" in processes[pid][1] for pid in family)
    window.send_signal(death)
    wait_until(lambda: not family & living().keys())
    assert "Traceback" not in window.communicate(timeout=30)[1]


def test_the_replay_ends_when_qt_stops_the_loop_as_for_a_lost_display(job_file, tmp_path):
    code = """if True:
        import pathlib, signal, sys
        from PySide6.QtCore import QCoreApplication
        from replay_console.gui.app import run
        signal.signal(signal.SIGUSR1, lambda *_: QCoreApplication.exit(1))
        run(pathlib.Path(sys.argv[1]), start=True)
    """
    job = job_file(interval="1h", out="copy.out")
    window = subprocess.Popen([sys.executable, "-c", code, job], cwd=tmp_path)
    try:
        wait_until(lambda: (tmp_path / "copy.out").exists())
        family = descendants(window.pid, living())
        window.send_signal(signal.SIGUSR1)
        assert window.wait(30) == 1
        wait_until(lambda: not family & living().keys())
    finally:
        window.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_points_to_the_command(command):
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    ended = command(env={name: value for name, value in os.environ.items() if name not in displays})
    assert (ended.returncode, "replay-console play" in ended.stderr) == (2, True)


def test_the_models_import_no_qt():
    code = "import sys, replay_console.gui.model.models; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
