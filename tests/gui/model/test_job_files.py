import shlex

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from replay_console.core import Job, load_job
from tests.support.window import CONTROL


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
