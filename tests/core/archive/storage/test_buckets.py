import gzip
import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from replay_console.core import Job, JobError, Replay, load_job, play, save_job
from replay_console.core.archive.storage.remote_stores import open_store
from replay_console.core.sources.choice import open_source
from replay_console.core.timeline.timeline import Timeline
from tests.support.archives import outcome_of, played, records, timed, write_lines
from tests.support.buckets import BucketServer
from tests.support.streams import iterate_stream

LARGE = records(200_000)


def joined(lines):
    return b"".join(line + b"\n" for line in lines)


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    pytest.importorskip("moto")
    started = BucketServer(tmp_path_factory.mktemp("aws"))
    yield started
    started.kill()


@pytest.fixture(autouse=True)
def bucket(moto, monkeypatch):
    environment = moto.whole_environment()
    for name in os.environ.keys() - environment.keys():
        monkeypatch.delenv(name)
    for name, value in moto.environment.items():
        monkeypatch.setenv(name, value)
    return moto


def keys_of(path):
    with open_source(Job(path=path)) as source:
        return [part.key for part in source.parts()]


def test_objects_merge_by_time_with_a_local_file_into_a_stream(bucket, tmp_path, command, server):
    lines = timed(0, 1, 2, 3, 4, 5)
    bucket.put("merged/a.jsonl.gz", gzip.compress(joined(lines[0::3])))
    bucket.put("merged/b.jsonl", joined(lines[1::3]))
    write_lines(tmp_path / "c.jsonl", lines[2::3])
    save_job(
        Job(path=["s3://archive/merged/*", str(tmp_path / "c.jsonl")], timestamp="t"), tmp_path / "job.json"
    )
    assert load_job(tmp_path / "job.json").paths[0] == "s3://archive/merged/*"
    done = command(
        "play", "--job", "job.json", "--interval", "0", "--server", server.url, "--create-stream", "S"
    )
    assert done.returncode == 0, done.stderr
    assert [message.data for message in iterate_stream(server, "S")] == lines


def test_names_folders_and_globs_match_as_on_disk(bucket):
    odd = "dt=1/a b%20#?é[1].txt"
    for key in ("p10.txt", "p2.txt", "p2.csv", ".hidden", odd, "log/app.log", "log/app.log.1"):
        bucket.put(f"names/{key}", key.encode())
    for folder in ("names/", "names/log/"):
        bucket.put(folder, b"")
    bucket.put("names-too/p1.txt", b"other")
    everything = [odd, "log/app.log.1", "log/app.log", "p2.csv", "p2.txt", "p10.txt"]
    assert keys_of("s3://archive/names") == keys_of("s3://archive/names/") == everything
    assert keys_of("s3://archive/names/*.txt") == ["p2.txt", "p10.txt"]
    assert played(Job(path="s3://archive/names/**/*.txt"))[0] == [odd.encode(), b"p2.txt", b"p10.txt"]
    assert played(Job(path=f"s3://archive/names/{odd}"))[0] == [odd.encode()]


def test_a_listing_of_several_pages_is_whole(bucket):
    for number in range(1005):
        bucket.put(f"pages/{number}", b"1")
    assert keys_of("s3://archive/pages") == list(map(str, range(1005)))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_the_files_inside_an_object_play(bucket, tmp_path, kind):
    noise = [b'"%b"' % os.urandom(20).hex().encode() for _ in range(60_000)]
    write_lines(tmp_path / "in/1.jsonl", noise)
    write_lines(tmp_path / "in/2.jsonl", LARGE)
    packed = Path(shutil.make_archive(str(tmp_path / "all"), kind, tmp_path / "in"))
    bucket.put(packed.name, packed.read_bytes())
    assert played(Job(path=f"s3://archive/{packed.name}")) == (noise + LARGE, [])


def test_a_damaged_object_gives_no_record(bucket):
    packed = bytearray(gzip.compress(joined(LARGE)))
    packed[-6] ^= 1
    bucket.put("damaged.jsonl.gz", packed)
    lines, errors = played(Job(path="s3://archive/damaged.jsonl.gz"))
    assert not lines and "damaged" in errors[0]


def test_a_run_resumes_in_an_object_unless_that_has_changed(bucket, tmp_path):
    bucket.put("resumed.jsonl", joined(LARGE))
    job, seen = Job(path="s3://archive/resumed.jsonl", checkpoint=str(tmp_path / "at"), interval="0"), []

    def stop_midway(message):
        seen.append(message.data)
        if len(seen) == 100_000:
            replay.request_stop()

    replay = Replay(job, output=stop_midway)
    replay.set_breakpoints([150_000])
    replay.start()
    assert replay.wait().status == "stopped"
    assert play(job, output=lambda message: seen.append(message.data)).exit_code == 0
    assert seen == LARGE
    bucket.put("resumed.jsonl", joined(LARGE).replace(b"777", b"778"))
    with pytest.raises(JobError, match="has changed"):
        play(job, output=pytest.fail)


def test_objects_that_change_during_a_run_fail_by_name(bucket):
    for name in "abc":
        bucket.put(f"changing/{name}.jsonl", joined(LARGE))
    with closing(Timeline(open_source(Job(path="s3://archive/changing")))) as timeline:
        bucket.put("changing/a.jsonl", joined(LARGE).replace(b"777", b"778"))
        bucket.request("DELETE", "changing/b.jsonl")
        lines, errors = outcome_of(timeline.batches())
    assert lines == LARGE
    assert errors == ["a.jsonl: it was replaced during the run", "b.jsonl: it was deleted during the run"]


def test_inspect_and_find_read_an_object(bucket, command):
    bucket.put("looked-at.csv", b"id,word\n1,hay\n2,needle\n")
    assert json.loads(command("inspect", "s3://archive/looked-at.csv", "--json").stdout)["records"] == 2
    found = json.loads(command("find", "s3://archive/looked-at.csv", "--text", "needle", "--json").stdout)
    assert (found["file"], found["line"]) == ("s3://archive/looked-at.csv", 3)


def test_keys_come_from_a_profile(bucket, monkeypatch, tmp_path):
    bucket.put("profile.txt", b"a\n")
    (tmp_path / "config").write_text("[profile ops]\nregion = eu-west-1\n[profile sso]\nsso_session = x\n")
    (tmp_path / "keys").write_text("[ops]\naws_access_key_id = ops-key\naws_secret_access_key = 100%\n")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("AWS_PROFILE", "ops")
    config = open_store("s3", "archive", 0).config
    assert (config["region"], config["access_key_id"], config["secret_access_key"]) == (
        "eu-west-1",
        "ops-key",
        "100%",
    )
    assert played(Job(path="s3://archive/profile.txt")) == ([b"a"], [])
    monkeypatch.setenv("AWS_PROFILE", "sso")
    with pytest.raises(JobError, match="export-credentials"):
        keys_of("s3://archive/profile.txt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["s3://archive/nothing*"], "no file matches"),
        (["s3://archive/nothing"], "no file matches"),
        (["s3://missing/a"], "no bucket named 'missing'"),
        (["s3://archive/a", "--follow"], "cannot be followed"),
        (["s3://key:hunter2@archive/a"], "a login cannot be part"),
    ],
)
def test_a_wrong_path_is_refused(command, arguments, message):
    done = command("play", *arguments, "--out", "-")
    assert done.returncode == 2 and message in done.stderr and "hunter2" not in done.stderr
