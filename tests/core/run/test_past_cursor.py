import pytest

from replay_console.core import Job
from tests.support.archives import records, write_lines
from tests.support.faults import EVERY_KIND, sent
from tests.support.stepping import play_until


@pytest.fixture
def job(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", records(3000))
    return Job(path=path, fault=EVERY_KIND, seed=7, interval="0", fault_log=str(tmp_path / "faults"))


@pytest.mark.parametrize(
    "shaping", [{"fault": ["reorder=30%:6"], "seed": 7}, {"window": "3", "map": ".n * 2, .n * 2 + 1"}]
)
def test_a_stopped_follow_repeats_nothing_that_was_sent_between_two_cursors(tmp_path, server, shaping):
    path, client = write_lines(tmp_path / "a.jsonl", records(300)), server.subscribe("events.replay")
    job = Job(path=path, follow=True, checkpoint=str(tmp_path / "at"), server=server.url, **shaping)
    done = 0
    for _ in range(6):
        done = play_until(job, done + 1).success
    assert (done > 6) == ("fault" in shaping)  # only moved records make a stop go on
    assert client.payloads(done) == sent(Job(path=path, interval="0", **shaping))[1][:done]
