import json
import shlex

from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QLabel

from replay_console.core import Job, load_job, options
from replay_console.gui.form.outputs import OutputsDialog
from replay_console.gui.model.job_files import sample_job

CONTROL = Qt.KeyboardModifier.ControlModifier


def suggestions(operator, name):
    editor = operator.form.fields[name].editor
    return [editor.itemText(index) for index in range(editor.count())]


def test_a_newcomer_sees_few_fields_and_every_option_unfolds(operator):
    def visible():
        return {name for name, field in operator.form.fields.items() if field.isVisible()}

    assert visible() == {"format", "interval", "loop", "server", "subject", "jetstream"}
    for section in operator.form.sections.values():
        operator.click(section.fold)
    reached = set()
    for choice in operator.form.pace.choices.buttons.values():
        operator.click(choice)
        reached |= visible()
    assert reached == {*options(), "password", "token"}


def test_an_option_in_use_stays_in_view_when_its_section_folds(operator):
    operator.fill(wrap="event")
    operator.click(operator.form.sections["shape"].fold)
    assert operator.form.fields["wrap"].isVisible()
    assert not operator.form.fields["where"].isVisible()


def test_a_dropped_folder_is_counted_listed_and_inspected(operator, archive, tmp_path):
    _, lines = archive(3, "a.jsonl")
    archive(2, "b.jsonl")
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(tmp_path))])
    how = (QPoint(600, 400), Qt.DropAction.CopyAction, dropped, Qt.MouseButton.LeftButton, CONTROL)
    QApplication.sendEvent(operator.window, QDragEnterEvent(*how))
    QApplication.sendEvent(operator.window, QDropEvent(*how))
    operator.wait(lambda: "5 records" in operator.form.source.count.text())
    assert operator.form.source.count.text().startswith("2 files")
    operator.wait(lambda: operator.rows("Records"))
    assert operator.rows("Records")[1] == ["2", "events.replay", lines[1].decode()]

    operator.wait(lambda: suggestions(operator, "timestamp") == ["time"])
    operator.click(operator.form.pace.choices.buttons["Original"])
    operator.fill(subject="by.{type}", speed="60", where=".n > 0")
    expected = [["3", "22:14:20.000", "by.b"], ["4", "22:14:20.000", "by.b"], ["5", "22:15:20.000", "by.a"]]
    operator.wait(lambda: operator.records("#", "Time (UTC)", "Subject") == expected)


def test_a_nested_document_offers_its_selector(operator, tmp_path):
    (tmp_path / "trail.json").write_text(json.dumps({"Records": [{"id": n} for n in range(5)]}))
    operator.fill(tmp_path / "trail.json")
    operator.wait(lambda: "$.Records[*]" in suggestions(operator, "select"))
    assert operator.form.fields["select"].isVisible()


def test_original_timing_finds_the_stamps_of_a_text_log(operator, tmp_path):
    (tmp_path / "app.log").write_text("".join(f"[2026-03-14 09:30:0{n},000] INFO step\n" for n in (0, 2, 5)))
    operator.fill(tmp_path / "app.log")
    operator.wait(lambda: suggestions(operator, "timestamp_pattern"))
    operator.click(operator.form.pace.choices.buttons["Original"])
    operator.wait(lambda: operator.records("Time (UTC)") == [[f"09:30:0{n}.000"] for n in (0, 2, 5)])


def test_wrong_values_are_explained_beside_their_fields_and_nothing_starts(operator, archive, tmp_path):
    operator.fill(tmp_path / "*.missing")
    operator.wait(lambda: "no file matches" in operator.form.source.count.text())
    operator.fill(archive(3)[0], interval="5")
    assert "give a unit" in operator.form.fields["interval"].error.text()
    operator.fill(interval="5ms", limit="ten")
    assert not operator.form.fields["interval"].error.isVisible()
    assert operator.form.fields["limit"].error.text() == "'ten' is not a whole number"
    assert operator.play_through().exit_code == 2
    assert operator.form.fields["limit"].editor.hasFocus()


def test_several_outputs_each_get_their_records(operator, server, archive, tmp_path):
    subscriber, (path, lines) = server.subscribe(), archive(4)
    operator.fill(path, server=server.url, interval="0", subject="events.all")
    operator.click(operator.form.destination.outputs)
    dialog = operator.dialog(OutputsDialog)
    operator.click(dialog.add)
    operator.qtbot.keyClicks(dialog.type, "file")
    operator.type(dialog.editors["path"], tmp_path / "odd.out")
    operator.type(dialog.editors["where"], '.type == "b"')
    dialog.accept()
    assert operator.play_through().exit_code == 0
    assert [(one.subject, one.data) for one in subscriber.messages()] == [
        ("events.all", line) for line in lines
    ]
    assert (tmp_path / "odd.out").read_bytes().splitlines() == lines[1::2]


def test_a_saved_job_reopens_and_its_copied_command_sends_the_same(
    new_operator, server, archive, tmp_path, command
):
    subscriber, (path, lines) = server.subscribe(), archive(6)
    first = new_operator()
    first.fill(path, server=server.url, interval="0", skip="4")
    first.play_through()
    first.press(Qt.Key.Key_S, CONTROL)
    first.choose(tmp_path / "job.json")
    assert load_job(tmp_path / "job.json") == Job(path=[str(path)], skip=4, interval="0", server=server.url)
    first.window.resize(790, 590)
    first.leave()

    second = new_operator()
    assert second.models.job_files.recent == [tmp_path / "job.json"]
    assert second.window.height() == 590
    second.press(Qt.Key.Key_O, CONTROL)
    second.choose(tmp_path / "job.json")
    assert second.form.fields["skip"].editor.text() == "4"
    second.window.menus.items["Copy as command"].trigger()
    assert command(*shlex.split(QApplication.clipboard().text())[1:]).returncode == 0
    assert subscriber.payloads() == lines[4:] * 2


def test_a_broken_job_file_leaves_the_form_alone(operator, tmp_path):
    (tmp_path / "job.json").write_text('{"intervall": "1s"}')
    operator.fill(subject="kept")
    operator.models.job_files.open(tmp_path / "job.json")
    assert "did you mean 'interval'" in operator.notice
    assert operator.models.draft.job.subject == "kept"


def test_space_on_a_focused_control_does_not_start_a_replay(operator, archive):
    operator.fill(archive(1)[0], local=True)
    operator.form.fields["loop"].editor.setFocus()
    operator.press(Qt.Key.Key_Space)
    operator.form.fields["subject"].editor.setFocus()
    operator.press(Qt.Key.Key_Period)
    operator.qtbot.wait(50)
    assert (operator.models.draft.job.loop, operator.models.draft.job.subject) == (True, ".")
    assert operator.models.player.state == "idle"


def test_the_tab_key_reaches_the_controls_and_each_has_a_name(operator):
    operator.models.draft.load(sample_job())
    reached = []
    for _ in range(60):
        operator.press(Qt.Key.Key_Tab)
        reached.append(QApplication.focusWidget())
    assert {operator.form.source.paths, operator.controls.play, operator.controls.timeline} <= set(reached)
    assert [widget for widget in reached if not widget.accessibleName()] == []


def test_the_chosen_appearance_applies_and_is_remembered(new_operator):
    def lightness(operator):
        return operator.window.grab().toImage().pixelColor(100, 650).lightness()

    first = new_operator()
    assert lightness(first) > 200
    first.window.menus.items["Dark"].trigger()
    assert lightness(first) < 50
    first.leave()
    second = new_operator()
    second.window.resize(1280, 720)
    assert lightness(second) < 50


def test_no_label_reads_html(operator):
    labels = operator.window.centralWidget().findChildren(QLabel)
    assert labels and {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_it_fits_a_small_screen_in_every_tab(operator):
    operator.models.draft.load(sample_job())
    operator.models.notices.tell("x" * 400)
    for instrument in [operator.workspace.charts]:
        instrument.show()
    for index in range(operator.tabs.bar.count()):
        operator.tabs.bar.setCurrentIndex(index)
        operator.qtbot.wait(10)
        least = operator.window.minimumSizeHint()
        assert least.width() <= 800 and least.height() <= 660


def test_the_destination_stays_readable_in_a_narrow_window(operator, server, archive):
    operator.fill(archive(1)[0], server=server.url, subject="orders.created")
    operator.window.resize(800, 600)
    operator.wait(lambda: operator.window.width() == 800)
    for label in (operator.controls.subject, operator.controls.server):
        operator.wait(
            lambda label=label: label.width() >= label.fontMetrics().horizontalAdvance(label.text())
        )


def test_a_wrong_interval_is_not_shown_as_flat_out(operator, archive):
    operator.fill(archive(1)[0], interval="10 parsecs")
    assert operator.controls.pace.text() == ""
    operator.fill(interval="20ms")
    assert operator.controls.pace.text() == "50/s"
