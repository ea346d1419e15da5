import json
import shlex

import pytest
from msgspec.structs import replace

from replay_console.core import Job, JobError, OutputSpec, Ports, load_job, play, save_job
from replay_console.core.job.command_line import command_line
from tests.support.archives import records, write_lines


def job_file(folder, **document):
    folder.mkdir(exist_ok=True)
    (folder / "job.json").write_text(json.dumps(document))
    return folder / "job.json"


def test_a_semstreams_file_input_plays_as_it_stands(tmp_path, server):
    folder = tmp_path / "odd [name]"
    write_lines(folder / "archive" / "a.jsonl", records(3))
    outputs = [{"name": "output", "type": "jetstream", "subject": "events.raw", "required": True}]
    path = job_file(
        folder,
        ports={"outputs": outputs},
        path="archive/*.jsonl",
        format="jsonl",
        interval="10ms",
        loop=False,
    )
    subscriber = server.subscribe("events.raw")
    summary = play(replace(load_job(path), server=server.url, create_stream="RAW"))
    assert (summary.success, subscriber.payloads(3)) == (3, records(3))


def test_a_saved_job_loads_equal(tmp_path):
    job = Job(
        path=[str(tmp_path / "logs" / "*.gz"), "/elsewhere/a.csv"],
        timestamp="ts",
        from_="2026-01-15T02:10:00Z",
        limit=0,
        header=["Kind={type}"],
        dead_letters=str(tmp_path / "dead.jsonl"),
        ports=Ports(
            [OutputSpec(name="copy", type="file", path=str(tmp_path / "copy.jsonl"), required=False)]
        ),
    )
    save_job(job, tmp_path / "job.json")
    assert load_job(tmp_path / "job.json") == job
    saved = json.loads((tmp_path / "job.json").read_text())
    assert (saved["version"], saved["path"][0], saved["from"]) == (1, "logs/*.gz", job.from_)


@pytest.mark.parametrize(
    "url",
    [
        "nats://ann:hunter2@host:4222",
        "ann:hunter2@host:4222",
        "nats://ann:p@/,hunter2@host:4222",
        "nats://ann:hunter2://x@host:4222",
    ],
)
def test_a_password_in_a_url_is_neither_saved_copied_nor_printed(tmp_path, url):
    job = Job(path="a.jsonl", server=url)
    save_job(job, tmp_path / "job.json")
    loaded = load_job(tmp_path / "job.json")
    assert (loaded.server, loaded.user) == ("nats://host:4222", "ann")
    assert "hunter2" not in (tmp_path / "job.json").read_text() + command_line(job) + repr(job)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"intervall": "1s"}, "unknown key 'intervall'; did you mean 'interval'"),
        ({"dead-letters": "x"}, "did you mean 'dead_letters'"),
        ({"ports": {"outputs": [{"subjet": "a"}]}}, r"in ports.outputs\[0\]; did you mean 'subject'"),
        ({"password": "x"}, "NATS_PASSWORD"),
        ({"loop": "yes"}, "loop"),
        ({"version": 2}, "version 2"),
    ],
)
def test_a_wrong_job_file_names_the_cause(tmp_path, document, message):
    with pytest.raises(JobError, match=message):
        load_job(job_file(tmp_path, **document))


def test_a_job_saved_by_notepad_loads(tmp_path):
    (tmp_path / "job.json").write_bytes(b'\xef\xbb\xbf{\r\n"interval": 0, "header": "A=b"}\r\n')
    assert load_job(tmp_path / "job.json") == Job(interval="0", header=["A=b"])


def test_broken_json_is_reported_with_its_line(tmp_path):
    (tmp_path / "job.json").write_text('{\n"path": "a"\n"loop": true}')
    with pytest.raises(JobError, match=r"job\.json:3: not valid JSON"):
        load_job(tmp_path / "job.json")


def test_the_copied_command_sends_what_the_job_sends(tmp_path, server, command):
    path = write_lines(tmp_path / "it's here.jsonl", records(5))
    output = OutputSpec(subject="events.{n}", header=["Note=a b"])
    job = Job(path=path, ports=Ports([output]), server=server.url, rate=1000, skip=1, where=".n != 2")
    subscriber = server.subscribe()
    play(job)
    assert command(*shlex.split(command_line(job))[1:]).returncode == 0
    arrived = subscriber.messages(6)
    assert [message.subject for message in arrived[:3]] == ["events.1", "events.3", "events.4"]
    assert arrived[:3] == arrived[3:]


def test_a_saved_path_loses_its_login_and_query_and_nothing_else(tmp_path):
    kept = ["s3://bucket/ann@home/part?.gz", "https://example.com/@ann/a.csv"]
    save_job(Job(path=[*kept, "https://ann:pw@example.com/a?sig=1"]), tmp_path / "job.json")
    assert load_job(tmp_path / "job.json").paths == [*kept, "https://example.com/a?..."]


def test_a_key_that_stands_twice_is_refused_unless_both_agree(tmp_path):
    file = tmp_path / "job.json"
    file.write_text('{"path": "a", "mask": "email", "mask": "name"}')
    with pytest.raises(JobError, match="'mask' stands twice"):
        load_job(file)
    file.write_text('{"path": "a", "mask": "email", "mask": "email"}')
    assert load_job(file).mask == ["email"]
