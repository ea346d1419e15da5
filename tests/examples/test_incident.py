import re
from pathlib import Path

import pytest

INCIDENT = Path(__file__).parents[2] / "examples" / "incident"


def entries_in_time_order(folder):
    """Each log keeps its own order, and ties go to the earlier file."""
    keyed = []
    for log in sorted(folder.glob("*.log")):
        latest = b""
        for entry in re.split(rb"\n(?=\[)", log.read_bytes().rstrip(b"\n")):
            latest = max(latest, entry[:25])
            keyed.append((latest, f"incident.{log.stem}", entry))
    return [(subject, entry) for _, subject, entry in sorted(keyed, key=lambda row: row[0])]


@pytest.fixture
def played(command, server):
    def play(*arguments):
        subscriber = server.subscribe("incident.>")
        result = command("play", "--job", INCIDENT / "job.json", "--server", server.url, *arguments)
        assert result.returncode == 0, result.stderr
        return [(message.subject, message.data) for message in subscriber.messages()]

    return play


def test_the_example_plays_three_logs_as_one_timeline(played):
    messages = played("--speed", 1000)
    assert messages == entries_in_time_order(INCIDENT)
    assert sum(b"\n\tat " in data for _, data in messages) == 3


def test_the_same_job_plays_three_kafka_brokers_with_their_stack_traces_whole(played, shared_data):
    messages = played(shared_data / "kafka", "--speed", 10**6)
    assert len(messages) == 1374
    assert messages == entries_in_time_order(shared_data / "kafka")
