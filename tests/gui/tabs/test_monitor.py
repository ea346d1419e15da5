import pytest

from replay_console.core import OutputSpec


def listen(operator):
    operator.tabs.open("Monitor")
    operator.wait(lambda: operator.models.monitor.is_connected)


def test_the_monitor_shows_everything_at_a_low_rate(operator, server, archive):
    path, lines = archive(120)
    operator.fill(path, server=server.url, interval="5ms", subject="events.{type}")
    listen(operator)
    operator.play_through()
    operator.wait(lambda: len(operator.rows("Monitor")) == len(lines))
    assert [row[2].encode() for row in reversed(operator.rows("Monitor"))] == lines


def test_the_monitor_samples_a_flood_while_the_recorder_keeps_all_of_it(
    operator, server, archive, tmp_path, command
):
    path, lines = archive(20_000)
    operator.fill(path, server=server.url, interval="0")
    listen(operator)
    operator.click(operator.tabs.monitor.record)
    operator.choose(tmp_path / "capture.jsonl")
    operator.wait(lambda: operator.notice.startswith("Recording"))
    operator.play_through()
    monitor = operator.models.monitor
    assert 0 < monitor.seen < 5000
    operator.click(operator.tabs.monitor.record)
    operator.wait(lambda: operator.notice.startswith("Recorded 20,000 messages"))
    assert command("play", "capture.jsonl", "--out", "-").stdout.encode().splitlines() == lines

    publisher = server.subscribe("unused")
    operator.wait(
        lambda: publisher.publish("events.replay", b"after") or monitor.arrivals[-1].data == b"after"
    )


def test_the_monitor_comes_back_after_the_server_does_and_shows_the_gap(operator, server, archive):
    operator.fill(archive(1)[0], server=server.url)
    listen(operator)
    server.kill()
    operator.wait(lambda: not operator.models.monitor.is_connected)
    server.start()
    listen(operator)
    publisher = server.subscribe("unused")
    operator.wait(lambda: publisher.publish("events.replay", b"back") or len(operator.rows("Monitor")) > 1)
    *arrivals, gap = operator.rows("Monitor")
    assert arrivals[0][1:] == ["events.replay", "back"]
    assert gap[1] == "gap" and gap[2].startswith("No connection until")


def test_the_monitor_inspects_and_records_with_no_source(operator, server, tmp_path, command):
    operator.fill(server=server.url)
    operator.click(operator.tabs.records.welcome.monitor)
    operator.wait(lambda: operator.models.monitor.is_connected)
    operator.click(operator.tabs.monitor.record)
    operator.choose(tmp_path / "capture.jsonl")
    operator.wait(lambda: operator.notice.startswith("Recording >"))
    server.subscribe("unused").publish("any.subject", b'{"id":12345678901234567890.10}')
    operator.wait(lambda: operator.rows("Monitor") and operator.models.recording.count == 1)

    operator.tabs.monitor.table.selectRow(0)
    inspector = operator.tabs.monitor.inspector
    assert "Subject: any.subject" in inspector.facts.text()
    assert inspector.tree.topLevelItem(0).text(1) == "12345678901234567890.10"
    operator.click(operator.tabs.monitor.record)
    operator.wait(lambda: operator.notice.startswith("Recorded 1 message"))
    assert command("play", "capture.jsonl", "--out", "-").stdout == '{"id":12345678901234567890.10}\n'


@pytest.mark.parametrize("other", ["events.all", "{kind}.all"])
def test_a_message_that_fits_the_subjects_of_two_outputs_is_shown_once(operator, server, tmp_path, other):
    file = tmp_path / "kinds.jsonl"
    file.write_text('{"kind":"events","type":"a"}\n{"kind":"events","type":"b"}\n')
    operator.fill(file, server=server.url, interval="0")
    outputs = [
        OutputSpec(name="typed", subject="events.{type}"),
        OutputSpec(name="all", subject=other),
    ]
    operator.models.draft.set_outputs(outputs)
    listen(operator)
    operator.play_through()
    server.subscribe("unused").publish("events.last", b"")
    operator.wait(lambda: "events.last" in str(operator.rows("Monitor")))
    shown = sorted(row[1].removeprefix("events.") for row in operator.rows("Monitor"))
    assert shown == ["a", "all", "all", "b", "last"]
