import pytest
from msgspec.structs import replace

from replay_console.core import Job, play
from tests.support.archives import write_lines


@pytest.mark.parametrize("header", [[], ["Nats-Msg-Id={n}"]])
def test_jetstream_stores_a_deliberate_duplicate(job, server, header):
    job = replace(
        job, fault=["duplicate=100%"], limit=20, server=server.url, create_stream="S", header=header
    )
    assert (play(job).exit_code, play(Job(path="stream:S", server=server.url, dry_run=True)).would_send) == (
        0,
        40,
    )


@pytest.mark.parametrize("kind", ["drop", "duplicate", "corrupt"])
def test_a_fault_neither_causes_a_failure_nor_hides_one(job, server, tmp_path, kind):
    write_lines(tmp_path / "a.jsonl", [b'{"n":1}', b"{bad", b'{"no":2}'])
    summary = play(replace(job, fault=[f"{kind}=100%"], server=server.url, subject="events.{n}"))
    assert (summary.failed, summary.filtered, summary.faults) == (2, 0, {kind: 1})
    assert summary.success == {"drop": 0, "duplicate": 2, "corrupt": 1}[kind]
