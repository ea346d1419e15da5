import csv
import json
import os
import signal
from xml.etree import ElementTree

import pytest
from xopen import xopen

from replay_console.core import Job, JobError, OutputSpec, Ports, play
from tests.support.nats import wait_until
from tests.support.stepping import play_until

RECORDS = [{"n": n, **({f"late{n // 10}": "a,\n"} if n % 10 == 9 else {})} for n in range(30)]


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    return tmp_path / "in.jsonl"


def content(path):
    with xopen(path, "rb", threads=0) as file:
        return file.read()


@pytest.mark.parametrize(
    ("suffix", "magic"),
    [("", b"{"), (".gz", b"\x1f\x8b"), (".bz2", b"BZh"), (".xz", b"\xfd7z"), (".zst", b"(")],
)
def test_the_extension_chooses_the_compression(archive, tmp_path, suffix, magic):
    out = tmp_path / "new" / f"out.jsonl{suffix}"
    assert play(Job(path="in.jsonl", out=str(out))).success == 30
    assert out.read_bytes().startswith(magic)
    assert content(out) == archive.read_bytes()


def test_the_format_comes_from_the_option_else_from_the_extension_in_any_case(archive):
    play(Job(path="in.jsonl", out="a.JSON"))
    play(Job(path="in.jsonl", out="b.json", out_format="jsonl"))
    play(Job(path="in.jsonl", out="c.unknown"))
    assert json.loads(content("a.JSON")) == RECORDS
    assert content("b.json") == content("c.unknown") == archive.read_bytes()


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
def test_a_late_field_gets_its_column(archive, tmp_path, name):
    play_until(Job(path="in.jsonl", out=name), 20)
    rows = list(csv.DictReader(content(name).decode().splitlines(keepends=True)))
    assert rows == [{"late0": "", "late1": "", **record, "n": str(record["n"])} for record in RECORDS[:20]]
    assert sorted(os.listdir(tmp_path)) == ["in.jsonl", name]


def test_a_stopped_run_leaves_well_formed_files(archive):
    outputs = [OutputSpec(name=name, type="file", path=name) for name in ("a.json.xz", "b.xml")]
    play_until(Job(path="in.jsonl", ports=Ports(outputs)), 3)
    assert json.loads(content("a.json.xz")) == RECORDS[:3]
    assert len(ElementTree.fromstring(content("b.xml"))) == 3


@pytest.mark.parametrize(
    "name",
    ["o.jsonl", "o.json", "o.csv", "o.xml", "o.txt", "o.json.gz", "o.csv.zst", "o.xml.bz2", "o.json.xz"],
)
@pytest.mark.parametrize("confirmed", [0, 5])
def test_a_resumed_file_equals_an_uninterrupted_one(archive, tmp_path, name, confirmed):
    play(Job(path="in.jsonl", out=f"whole/{name}"))
    job = Job(path="in.jsonl", out=name, checkpoint="state")
    play_until(job, confirmed)
    older = (tmp_path / "state").read_bytes()
    play_until(job, 12)
    (tmp_path / "state").write_bytes(older)  # as if it was killed before it saved again
    assert play(job).success == 30
    assert content(name) == content(f"whole/{name}")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.csv.gz"])
@pytest.mark.parametrize("other", [b"someone else's\n" * 50, None])
def test_a_replaced_file_is_not_resumed(archive, tmp_path, name, other):
    job = Job(path="in.jsonl", out=name, checkpoint="state")
    play_until(job, 3)
    (tmp_path / name).write_bytes(other) if other else (tmp_path / name).unlink()
    with pytest.raises(JobError, match=f"cannot resume writing {name}"):
        play(job)
    assert other is None or (tmp_path / name).read_bytes() == other


def test_a_killed_run_resumes_to_the_same_file(command, tmp_path):
    records = b"".join(b'{"n":%d}\n' % n for n in range(20_000))
    (tmp_path / "in.jsonl").write_bytes(records)
    line = ("play", "in.jsonl", "--out", "out.jsonl.gz", "--checkpoint", "state")
    with command(*line, "--rate", "1000", wait=False) as process:
        state = tmp_path / "state"
        wait_until(lambda: state.exists() and json.loads(state.read_bytes())["summary"].get("success"))
        process.send_signal(signal.SIGKILL)
    assert command(*line).returncode == 0
    assert content(tmp_path / "out.jsonl.gz") == records


def test_an_existing_file_is_replaced_only_when_asked(archive, tmp_path):
    (tmp_path / "out.jsonl").write_text("precious\n" * 1000)
    with pytest.raises(JobError, match="--overwrite"):
        play(Job(path="in.jsonl", out="out.jsonl"))
    assert content("out.jsonl").startswith(b"precious")
    play(Job(path="in.jsonl", out="out.jsonl", overwrite=True))
    assert content("out.jsonl") == archive.read_bytes()


def test_a_checkpoint_gives_no_right_to_another_file(archive, tmp_path):
    play_until(Job(path="in.jsonl", out="a.txt", checkpoint="state"), 0)
    (tmp_path / "b.txt").write_text("precious")
    with pytest.raises(JobError):
        play(Job(path="in.jsonl", out="b.txt", checkpoint="state"))
    assert content("b.txt") == b"precious"


@pytest.mark.parametrize(
    ("path", "out"), [("*.jsonl", "out.jsonl"), (".", "sub/out.jsonl"), ("in.jsonl", "./in.jsonl")]
)
def test_an_output_that_the_job_would_read_is_refused(archive, path, out):
    with pytest.raises(JobError, match="its own output"):
        play(Job(path=path, out=out, overwrite=True))


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_the_archive_is_refused(archive, link):
    link("in.jsonl", "alias.txt")
    with pytest.raises(JobError, match="its own output"):
        play(Job(path="in.jsonl", out="alias.txt", overwrite=True))


@pytest.mark.parametrize(("out", "cause"), [("..", "is a folder"), ("a.zip", "zip"), ("a.tar.gz", "tar")])
def test_a_place_that_cannot_be_a_file_of_ours_is_refused(archive, out, cause):
    with pytest.raises(JobError, match=cause):
        play(Job(path="in.jsonl", out=out))


def test_two_outputs_cannot_share_a_file(archive):
    outputs = [
        OutputSpec(name="a", type="file", path="x.txt"),
        OutputSpec(name="b", type="file", path="./x.txt"),
    ]
    with pytest.raises(JobError, match="two outputs"):
        play(Job(path="in.jsonl", ports=Ports(outputs)))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["full.jsonl", "full.jsonl.xz"])
def test_a_full_disk_is_a_clear_error(archive, name):
    os.symlink("/dev/full", name)
    summary = play(Job(path="in.jsonl", out=name))
    assert (summary.exit_code, summary.success) == (3, 0)
    assert summary.error == f"cannot write {name}: No space left on device"
