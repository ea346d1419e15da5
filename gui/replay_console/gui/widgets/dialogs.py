"""Asks the user without blocking: `exec()` would stall the event loop's tasks."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog, QMessageBox, QWidget


def choose_paths(
    parent: QWidget, title: str, mode: QFileDialog.FileMode, then: Callable[[list[str]], object]
) -> None:
    dialog = QFileDialog(parent.window(), title)
    dialog.setFileMode(mode)
    dialog.filesSelected.connect(then)
    show(dialog)


def choose_file(parent: QWidget, title: str, then: Callable[[Path], object], *, exists: bool = True) -> None:
    mode = QFileDialog.FileMode.ExistingFile if exists else QFileDialog.FileMode.AnyFile
    choose_paths(parent, title, mode, lambda names: then(Path(names[0])))


def choose_new_file(parent: QWidget, title: str, name: str, then: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent.window(), title)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    dialog.fileSelected.connect(lambda chosen: then(Path(chosen)))
    show(dialog)


def ask_text(parent: QWidget, title: str, question: str, text: str, then: Callable[[str], object]) -> None:
    dialog = QInputDialog(parent.window())
    dialog.setWindowTitle(title)
    dialog.setLabelText(question)
    dialog.setTextValue(text)
    dialog.textValueSelected.connect(then)
    show(dialog)


def ask(parent: QWidget, question: str, detail: str, answers: dict[str, Callable[[], object]]) -> None:
    """Shows a button for each answer, and Cancel."""
    box = QMessageBox(parent.window())
    box.setWindowTitle("Replay Console")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    box.setInformativeText(detail)
    for title, act in answers.items():
        box.addButton(title, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda *_, act=act: act())
    box.setDefaultButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    show(box)


def show(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
