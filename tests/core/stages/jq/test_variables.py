import pytest

from replay_console.core import Job
from tests.support.archives import records, write_lines
from tests.support.faults import EVERY_KIND, sent


@pytest.fixture
def job(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", records(3000))
    return Job(path=path, fault=EVERY_KIND, seed=7, interval="0", fault_log=str(tmp_path / "faults"))


def test_jq_sees_a_captured_subject_and_headers(tmp_path):
    lines = [
        b'{"format":"replay-console-capture","version":1}',
        b'{"time":1,"subject":"a.b","headers":["K: v","K: w"],"text":"{}"}',
    ]
    job = Job(path=write_lines(tmp_path / "c.jsonl", lines), map="[$subject, $headers]")
    assert sent(job)[1] == [b'["a.b",{"K":"v"}]']
