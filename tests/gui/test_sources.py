"""Streams as a source, and masks."""

import json

from replay_console.core import Job, play
from replay_console.gui.form.stream_picker import StreamPicker
from tests.support.nats import free_port
from tests.support.streams import create_stream


def test_a_stream_is_picked_from_the_source_server_and_played_to_another(
    operator, server, start_server, archive
):
    (path, lines), production, subscriber = archive(3), start_server(), server.subscribe()
    create_stream(production, "AUDIT", ["audit.>"])
    play(
        Job(
            path=str(path),
            server=production.url,
            create_stream="ORDERS",
            subject="events.{type}",
            interval="0",
        )
    )
    operator.fill(server=server.url, source_server=production.url, interval="0")
    operator.click(operator.form.source.stream)
    picker = operator.dialog(StreamPicker)
    operator.wait(lambda: picker.table.rows.rowCount() == 2)
    assert [picker.table.rows.index(1, column).data() for column in range(3)] == ["ORDERS", "events.*", "3"]
    picker.table.selectRow(1)
    operator.click(picker.choose)
    operator.activate()

    operator.wait(lambda: operator.records("Subject") == [["events.a"], ["events.b"], ["events.a"]])
    operator.wait(lambda: "recorded subjects: events.a, events.b" in operator.controls.subject.text())
    operator.play_through()
    assert subscriber.payloads() == lines


def test_a_typed_stream_shows_its_own_timing_and_the_field_for_its_server(operator, server, archive):
    play(Job(path=str(archive(3)[0]), server=server.url, create_stream="ORDERS", interval="0"))
    fields = operator.form.fields
    assert not fields["source_server"].isVisible()
    operator.fill("stream:ORDERS", server=server.url)
    operator.form.source.paths.setFocus()
    operator.wait(lambda: operator.controls.pace.text() == "1×")
    assert "original timing" in fields["interval"].editor.property("placeholderText")
    assert fields["source_server"].isVisible()


def test_the_picker_says_why_it_has_no_streams(operator):
    operator.fill(server=f"nats://127.0.0.1:{free_port()}")
    operator.click(operator.form.source.stream)
    picker = operator.dialog(StreamPicker)
    operator.wait(lambda: "connection refused" in picker.table.empty_text)
    assert not picker.choose.isEnabled()


def test_a_masked_value_is_not_in_the_rows_the_inspector_or_an_export(operator, tmp_path):
    (tmp_path / "users.jsonl").write_text('{"email":"ada@example.org","plan":"pro"}\n' * 2)
    operator.fill(tmp_path / "users.jsonl", out=tmp_path / "out.jsonl")
    operator.wait(lambda: "ada@" in str(operator.records("Record")))
    operator.models.draft.set(mask=["email"])
    operator.wait(lambda: operator.records("Record") and "ada@" not in str(operator.records("Record")))
    masked = operator.records("Record")[0][0]
    assert json.loads(masked)["plan"] == "pro"
    operator.wait(
        lambda: (shown := operator.tabs.records.inspector.shown) and shown.payload.decode() == masked
    )

    operator.find("Text", "ada@")
    assert operator.tabs.records.find_bar.count.text() == "No match"
    operator.find("Text", "pro")
    operator.key("Ctrl+Shift+E")
    operator.choose(tmp_path / "found.jsonl")
    operator.wait(lambda: operator.notice.startswith("Wrote 2 records"))
    assert (tmp_path / "found.jsonl").read_text().splitlines() == [masked] * 2
