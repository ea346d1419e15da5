import json
from pathlib import Path

from tests.support.nats import free_port


def test_the_public_files_arrive_whole_and_in_order(operator, server, shared_data):
    subscriber = server.subscribe()
    paths = [shared_data / name for name in ("nginx-status.jsonl", "flights-2k.json", "json-accept/*.json")]
    operator.fill("\n".join(map(str, paths)), server=server.url, interval="0")
    summary = operator.play_through()

    lines = paths[0].read_bytes().splitlines()
    documents = [json.loads(Path(name).read_bytes()) for name in list(operator.models.player.files)[1:]]
    values = [value for one in documents for value in (one if isinstance(one, list) else [one])]
    arrived = subscriber.payloads()
    assert (summary.files, summary.failed, summary.exit_code) == (97, 0, 0)
    assert arrived[: len(lines)] == lines
    assert [json.loads(payload) for payload in arrived[len(lines) :]] == values
    assert operator.workspace.charts.counters.sent.figure == f"{len(arrived):,}"
    operator.wait(lambda: {row[-1] for row in operator.rows("Files")} == {"done"})


def test_an_unreachable_server_is_explained(operator, archive):
    operator.fill(archive(3)[0], server=f"nats://127.0.0.1:{free_port()}")
    assert operator.play_through().exit_code == 3
    assert "connection refused" in operator.notice
    assert "Try again" in operator.workspace.notice.offers
