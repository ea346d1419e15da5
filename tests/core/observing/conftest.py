import json
from pathlib import Path

import pytest

from replay_console.core import Job
from tests.support.archives import write_lines


@pytest.fixture
def job(server, tmp_path):
    """Makes a job that sends records with the ids 0, 1 and so on to events.in, flat out."""

    def make(count=20, **options):
        path = tmp_path / "events.jsonl"
        if not path.exists():
            write_lines(path, [b'{"id":%d}' % n for n in range(count)])
        pace = {} if "rate" in options else {"interval": "0"}
        usual = {"server": server.url, "subject": "events.in", "until_idle": "100ms", **pace}
        return Job(path=str(path), **usual | options)

    return make


@pytest.fixture
def got(tmp_path):
    return Got(tmp_path / "got.jsonl")


class Got(type(Path())):
    """The path of a capture."""

    def lines(self):
        with self.open() as file:
            return [line for line in map(json.loads, file) if "format" not in line]

    def ids(self):
        return [json.loads(line["text"])["id"] for line in self.lines() if "text" in line]
