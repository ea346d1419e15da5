from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from replay_console.core import load_job


def test_quitting_asks_to_save_an_edited_job(operator, archive, tmp_path):
    operator.fill(archive(1)[0], subject="edited")
    operator.window.close()
    operator.answer("Cancel")
    assert not operator.window.closed.is_set()
    operator.window.close()
    operator.answer("Save")
    operator.choose(tmp_path / "job.json", closes_window=True)
    assert operator.window.closed.is_set()
    assert load_job(tmp_path / "job.json").subject == "edited"


def test_a_new_job_asks_before_it_replaces_an_edited_one(operator):
    operator.fill(subject="edited")
    operator.press(Qt.Key.Key_N, Qt.KeyboardModifier.ControlModifier)
    assert operator.models.draft.job.subject == "edited"
    operator.answer("Discard")
    assert operator.models.draft.job.subject is None


def test_quitting_after_only_looking_at_files_asks_nothing(operator, archive):
    operator.fill(archive(1)[0])
    operator.window.close()
    assert operator.window.closed.is_set()
    assert not operator.window.findChildren(QMessageBox)
