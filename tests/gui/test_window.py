from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel

from replay_console.gui.model.job_files import sample_job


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
