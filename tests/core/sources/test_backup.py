import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from replay_console.core import Job, JobError, Replay, diff, play
from tests.support.nats import SERVER, Server, wait_until
from tests.support.streams import api, create_stream, stream_info, stream_size

pytestmark = pytest.mark.timeout(900)  # the first run may have to build natscli


@pytest.fixture(scope="session")
def natscli():
    built = user_cache_path("replay-console") / "test-tools"
    folders = os.pathsep.join([str(Path(SERVER).parent), os.environ["PATH"], str(built)])
    if not shutil.which("nats", path=folders) and shutil.which("go"):
        line = ["go", "install", "github.com/nats-io/natscli/nats@v0.5.0"]
        subprocess.run(line, env=os.environ | {"GOBIN": str(built)}, check=False)
    return shutil.which("nats", path=folders) or pytest.skip("it needs natscli, or Go to build it")


def write_backup(natscli, server, folder):
    line = [natscli, "--no-context", "--server", server.url, "stream", "backup", "EVENTS", folder]
    subprocess.run(line, check=True, capture_output=True)


@pytest.fixture
def back_up(natscli, server, tmp_path, monkeypatch):
    """Fills a stream with ten messages, lets `change` act on it, and returns natscli's backup."""
    monkeypatch.setenv("PATH", f"{Path(SERVER).parent}{os.pathsep}{os.environ['PATH']}")

    def make(change=lambda: None, name="backup", **config):
        create_stream(server, **config)
        client = server.subscribe("unused")
        for n in range(10):
            client.publish(f"events.{'ab'[n % 2]}", b"%d" % n)
        wait_until(lambda: stream_size(server) == 10)
        change()
        write_backup(natscli, server, tmp_path / name)
        return str(tmp_path / name)

    return make


def played(path, **options):
    messages = []
    assert play(Job(path=path, interval="0", **options), output=messages.append).exit_code == 0
    return [int(message.data) for message in messages]


def test_deleted_and_purged_messages_do_not_come_back(server, back_up):
    def remove():
        api(server, "STREAM.PURGE.EVENTS", seq=3)
        for sequence in (5, 10):
            api(server, "STREAM.MSG.DELETE.EVENTS", seq=sequence, no_erase=True)

    backup = back_up(remove)
    assert played(backup) == [2, 3, 5, 6, 7, 8]
    assert diff(backup, Job(path="stream:EVENTS", server=server.url)).agrees


def test_it_has_its_subjects_and_times(server, back_up):
    backup = back_up(retention="workqueue")
    start = api(server, "STREAM.MSG.GET.EVENTS", seq=5)["message"]["time"]
    assert played(backup, only=["*.b"], from_=start) == [5, 7, 9]


def test_messages_that_have_since_passed_their_max_age_still_play(server, back_up):
    def shorten():
        api(
            server,
            "STREAM.UPDATE.EVENTS",
            **stream_info(server)["config"] | {"max_age": 3 * 10**9, "duplicate_window": 10**9},
        )

    backup = back_up(shorten)
    held = json.loads(Path(backup, "backup.json").read_text())["state"]["messages"]
    wait_until(lambda: stream_size(server) == 0)
    assert len(played(backup)) == held


def test_a_message_that_has_passed_its_own_ttl_is_reported_and_the_others_play(server, back_up, natscli):
    def add():
        line = [
            natscli,
            "--no-context",
            "--server",
            server.url,
            "pub",
            "-J",
            "-H",
            "Nats-TTL:5s",
            "events.a",
            "10",
        ]
        subprocess.run(line, check=True, capture_output=True)

    if tuple(map(int, re.findall(r"Version: +(\d+)\.(\d+)", server.log.read_text())[0])) < (2, 15):
        pytest.skip("it is about the backups of server 2.15")
    backup, messages, events = back_up(add, allow_msg_ttl=True), [], []
    wait_until(lambda: stream_size(server) == 10)
    summary = play(Job(path=backup, interval="0"), output=messages.append, on_event=events.append)
    assert ([int(message.data) for message in messages], summary.exit_code) == (list(range(10)), 1)
    assert "1 message with an expired Nats-TTL" in " ".join(map(str, events))


def test_a_message_over_a_servers_usual_limit_plays(natscli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(SERVER).parent}{os.pathsep}{os.environ['PATH']}")
    server, payload, messages = Server(tmp_path, "max_payload: 8MB"), b"x" * 3_000_000, []
    try:
        create_stream(server)
        server.subscribe("unused").publish("events.a", payload)
        wait_until(lambda: stream_size(server) == 1)
        write_backup(natscli, server, tmp_path / "backup")
    finally:
        server.kill()
    play(Job(path=str(tmp_path / "backup"), interval="0"), output=messages.append)
    assert [message.data for message in messages] == [payload]


def test_a_folder_of_backups_plays_them_all(server, back_up, tmp_path):
    back_up(name="all/later")
    api(server, "STREAM.DELETE.EVENTS")
    back_up(name="all/earlier-by-name")
    assert played(str(tmp_path / "all")) == [*range(10), *range(10)]


def test_it_resumes(back_up, tmp_path):
    job = Job(path=back_up(), interval="0", checkpoint=str(tmp_path / "place"))
    replay = Replay(job, output=lambda _: None)
    replay.start(paused=True)
    replay.step()
    wait_until(lambda: replay.snapshot().summary.success)
    replay.stop()
    assert played(job.path, checkpoint=job.checkpoint) == list(range(1, 10))


@pytest.mark.parametrize("damage", ["cut", "description", "count"])
def test_a_damaged_backup_is_refused(back_up, damage):
    backup = Path(back_up())
    data, description = next(backup.glob("*.s2")), backup / "backup.json"
    if damage == "cut":
        data.write_bytes(data.read_bytes()[:-40])
    else:
        described = json.loads(description.read_text())
        described["state"]["messages"] = 11
        description.write_text(json.dumps(described) if damage == "count" else "{")
    with pytest.raises(JobError, match=str(backup)):
        played(str(backup))


def test_a_masked_backup_leaves_no_real_value_in_the_temporary_folder(server, back_up, tmp_path, monkeypatch):
    def add():
        api(server, "STREAM.PURGE.EVENTS")
        server.subscribe("unused").publish("events.annabel", b'{"name": "annabel"}')
        wait_until(lambda: stream_size(server) == 1)

    job = Job(path=back_up(add), mask=["name"], interval="0")
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    if not Path(job.path, "stream.arc.s2").exists():
        with pytest.raises(JobError, match=r"before 2\.15.*nats stream restore"):
            play(job, output=pytest.fail)
        assert not list(folder.iterdir())
        return
    messages, files = [], {}

    def take(message):
        messages.append(message)
        files.update({path: path.read_bytes() for path in folder.rglob("*") if path.is_file()})

    assert play(job, output=take).exit_code == 0
    name = json.loads(messages[0].data)["name"]
    assert name != "annabel" and [message.subject for message in messages] == [f"events.{name}"]
    assert any(data and path.suffix == ".blk" for path, data in files.items())
    assert not any(b"annabel" in data for data in files.values())
