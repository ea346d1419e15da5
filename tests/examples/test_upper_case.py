import shutil
import signal
from pathlib import Path

from tests.support.nats import wait_until


def test_the_example_follows_and_upper_cases(command, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples" / "upper-case", tmp_path, dirs_exist_ok=True)
    process, written = command("play", "--job", "job.json", wait=False), tmp_path / "upper.txt"
    try:
        with (tmp_path / "input.txt").open("a") as file:
            file.write("one more\n")
        wait_until(
            lambda: process.poll() is not None or (written.exists() and "ONE MORE" in written.read_text())
        )
    finally:
        process.send_signal(signal.SIGINT)
        shown, errors = process.communicate()
    assert process.returncode == 0, errors
    lines = (tmp_path / "input.txt").read_text()
    assert written.read_text() == lines.upper()
    assert sorted(shown.splitlines()) == sorted((lines + lines.upper()).splitlines())
