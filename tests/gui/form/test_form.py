import json

import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from replay_console.core import options
from tests.support.window import CONTROL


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


@pytest.mark.parametrize(("given", "taken_back"), [({"context": "prod"}, ""), ({"local": True}, False)])
def test_a_typed_server_comes_back_when_what_replaced_it_is_cleared(operator, server, given, taken_back):
    operator.fill(server=server.url)
    operator.fill(**given)
    assert operator.models.draft.job.server is None
    operator.fill(**dict.fromkeys(given, taken_back))
    assert operator.form.fields["server"].editor.text() == server.url
    assert operator.controls.server.text() == server.url


def test_an_added_file_is_brought_into_sight(operator, archive):
    for section in operator.form.sections.values():
        operator.click(section.fold)
    operator.form.scroll_area.ensureWidgetVisible(operator.form.fields["dry_run"])
    paths = operator.form.source.paths
    assert paths.visibleRegion().isEmpty()
    operator.models.draft.add_paths([str(archive(1, f"{number}.jsonl")[0]) for number in range(6)])
    operator.wait(lambda: paths.textCursor().atEnd() and paths.viewport().rect().contains(paths.cursorRect()))
    assert not paths.visibleRegion().isEmpty()
