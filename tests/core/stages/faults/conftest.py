import pytest

from replay_console.core import Job
from tests.support.archives import records, write_lines
from tests.support.faults import EVERY_KIND


@pytest.fixture
def job(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", records(3000))
    return Job(path=path, fault=EVERY_KIND, seed=7, interval="0", fault_log=str(tmp_path / "faults"))
