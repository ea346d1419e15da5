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
