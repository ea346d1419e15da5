import csv
import json

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage


def listen(operator):
    operator.tabs.open("Monitor")
    operator.wait(lambda: operator.models.monitor.is_connected)


def test_a_flood_of_bad_lines_is_listed_in_part_and_exported_whole(operator, server, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"n":1}\n' + '<b>bold</b>\n{"n":2}\n' * 3000)
    operator.fill(tmp_path / "bad.jsonl", server=server.url, interval="0")
    assert operator.play_through().failed == 3000
    rows = operator.rows("Problems")
    assert len(rows) == 1000
    assert (rows[0][0], rows[0][1], rows[0][3]) == ("bad.jsonl", "2", "<b>bold</b>")
    assert operator.tabs.bar.tabText(1) == "Problems  3,000"
    operator.tabs.problems.table.selectRow(0)
    assert operator.tabs.problems.inspector.text.toPlainText() == "<b>bold</b>"

    operator.click(operator.tabs.problems.export)
    operator.choose(tmp_path / "letters.jsonl")
    operator.wait(lambda: operator.notice.startswith("Wrote"))
    letters = [json.loads(line) for line in (tmp_path / "letters.jsonl").read_text().splitlines()]
    assert [letter["line"] for letter in letters] == list(range(2, 6002, 2))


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


def test_the_charts_read_out_zoom_and_export(operator, server, archive, tmp_path):
    operator.fill(archive(150)[0], server=server.url)
    operator.play_through()
    charts = operator.workspace.charts
    operator.qtbot.mouseMove(charts.plots.viewport(), QPoint(150, 30))
    operator.wait(charts.plots.charts[2].cursor.isVisible)
    assert "messages/s" in charts.plots.charts[0].title.toPlainText()

    whole = charts.plots.charts[2].plot.viewRect().width()
    operator.qtbot.keyClick(charts.plots, Qt.Key.Key_Plus)
    assert charts.plots.charts[2].plot.viewRect().width() < whole
    operator.click(charts.fit)
    assert abs(charts.plots.charts[2].plot.viewRect().width() - whole) < 0.01

    for action, name in zip(charts.export.menu().actions(), ("charts.png", "charts.csv"), strict=True):
        action.trigger()
        operator.choose(tmp_path / name)
    assert QImage(str(tmp_path / "charts.png")).width() == charts.plots.width()
    points = list(csv.DictReader((tmp_path / "charts.csv").read_text().splitlines()))
    assert any(float(point["messages_per_second"]) for point in points)


def test_a_file_counts_its_records_while_it_plays(operator, server, archive):
    operator.fill(archive(50)[0], server=server.url)
    operator.click(operator.controls.step)
    operator.wait(lambda: [row[2:] for row in operator.rows("Files")] == [["1", "", "playing"]])


def test_a_note_points_out_records_that_may_be_cut_wrongly(operator, shared_data):
    notes = operator.tabs.records.notes
    operator.fill(shared_data / "earthquakes.json")
    operator.wait(lambda: "set “Select” to $.features[*]" in notes.text())
    operator.fill(select="$.features[*]")
    operator.wait(lambda: (operator.models.index.records or 0) > 100)
    operator.wait(lambda: "Select" not in notes.text())

    operator.fill(shared_data / "kafka", select="")
    operator.wait(lambda: "“Record start”" in notes.text())
