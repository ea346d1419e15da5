import pytest

from replay_console.core import Job
from tests.support.archives import write_lines


@pytest.fixture
def job(tmp_path, server):
    def make(lines, **options):
        return Job(path=write_lines(tmp_path / "a.jsonl", lines), server=server.url, **options)

    return make


@pytest.fixture
def subscriber(server):
    return server.subscribe()
