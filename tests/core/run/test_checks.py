import pytest

from replay_console.core import Job, JobError, OutputSpec, Ports, Replay, play
from replay_console.core.job.destinations import output_specs
from replay_console.core.job.overrides import override
from replay_console.core.run.outcome_files import write_refusal
from tests.support.archives import timed, write_lines


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"path": "nothing/*.jsonl"}, "path"),
        ({"path": []}, "path"),
        ({"interval": "10"}, "interval"),
        ({"interval": "1s", "rate": 5}, "interval"),
        ({"rate": 0}, "rate"),
        ({"rate": float("nan")}, "rate"),
        ({"speed": 2}, "speed"),
        ({"repeat": 0}, "repeat"),
        ({"limit": -1}, "limit"),
        ({"rate": 1e-320}, "rate"),
        ({"path": "a\0"}, "path"),
        ({"summary": "a\0"}, "summary"),
        ({"format": "yaml"}, "format"),
        ({"subject": "a..b"}, "subject"),
        ({"shard": "0/3"}, "shard"),
        ({"sort": True}, "sort"),
        ({"from_end": True}, "from_end"),
        ({"timestamp": "missing"}, "timestamp"),
        ({"timestamp": "t", "from_": "2030-01-01", "to": "2020-01-01"}, "to"),
        ({"summary": "no/such/folder.json"}, "summary"),
        ({"dead_letters": "a.jsonl"}, "dead_letters"),
        ({"ports": Ports([OutputSpec(), OutputSpec()])}, "ports"),
        ({"ports": Ports([OutputSpec(type="kafka")])}, "ports"),
    ],
)
def test_a_wrong_job_is_refused_with_its_field(tmp_path, monkeypatch, options, field):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "a.jsonl", timed(0, 1))
    with pytest.raises(JobError) as caught:
        Replay(Job(**{"path": "a.jsonl", **options})).initialize()
    assert caught.value.field == field


def test_a_value_of_the_wrong_type_is_a_job_error():
    with pytest.raises(JobError, match="limit must be int, not str"):
        Replay(Job(path="a", limit="3")).initialize()


def test_a_pace_given_as_an_option_replaces_the_jobs():
    assert override(Job(interval="10ms"), timestamp="ts") == Job(timestamp="ts")
    assert override(Job(interval="10ms"), rate=5) == Job(rate=5)
    assert override(Job(timestamp="ts", speed=2), interval="0") == Job(timestamp="ts", interval="0")
    assert override(Job(loop=True), repeat=2) == Job(repeat=2)


def test_an_option_never_uncovers_what_the_job_hides():
    job = override(Job(mask=["email"], drop_header=["Token"]), mask="id", drop_header=["Trace"])
    assert job == Job(mask=["email", "id"], drop_header=["Token", "Trace"])


def test_a_file_output_goes_to_nats_too_only_with_a_nats_option():
    assert [spec.type for spec in output_specs(Job())] == ["nats"]
    assert [spec.type for spec in output_specs(Job(out="a.jsonl"))] == ["file"]
    assert [spec.type for spec in output_specs(Job(out="-", jetstream=True))] == ["jetstream", "console"]


def test_the_subject_option_wins_over_the_port():
    job = Job(ports=Ports([OutputSpec(type="jetstream", subject="old")]), subject="new")
    assert [(spec.type, spec.subject) for spec in output_specs(job)] == [("jetstream", "new")]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_lines(tmp_path / "in.jsonl", [b'{"id":1}', b"{", b'{"id":2}'])
    return tmp_path


def test_a_tilde_is_the_home_folder_in_every_file_that_a_run_writes(home):
    files = {name: f"~/{name}" for name in ("checkpoint", "summary", "junit", "dead_letters", "fault_log")}
    job = Job(path="~/in.jsonl", out="~/out.jsonl", fault=["duplicate=50%"], **files)
    first, again = play(job), play(job)
    assert (again.seed, again.total, again.failed) == (first.seed, first.total, 1)
    assert all((home / name).is_file() for name in files)
    write_refusal(job, JobError("it is wrong"))
    assert "it is wrong" in (home / "summary").read_text() and "it is wrong" in (home / "junit").read_text()


@pytest.mark.parametrize(("name", "cause"), [("in.jsonl", "being played"), ("out.jsonl", "already writes")])
def test_a_tilde_does_not_hide_that_a_file_is_in_use(home, name, cause):
    with pytest.raises(JobError, match=cause):
        play(Job(path="~/in.jsonl", out="~/out.jsonl", dead_letters=str(home / name), overwrite=True))
