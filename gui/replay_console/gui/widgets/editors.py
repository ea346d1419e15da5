"""The editors of the form. Each shows text, and reports only what the user typed."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QResizeEvent, QTextCursor, QTextOption, QWheelEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QPlainTextEdit

Typed = Callable[[str], object]
MOST_LINES = 4


class Line(QLineEdit):
    def __init__(self, typed: Typed | None = None, look: str = "", *, name: str = "") -> None:
        super().__init__()
        self.setProperty("look", look)
        self.setAccessibleName(name)
        self.setAcceptDrops(False)  # dropped files are the window's to take
        if typed:
            self.textEdited.connect(typed)

    def show_text(self, text: str) -> None:
        if text != self.text():  # or the cursor would jump while the user types
            self.setText(text)
            self.setCursorPosition(0)


class Lines(QPlainTextEdit):
    """One value a line. It grows with them."""

    def __init__(self, typed: Typed) -> None:
        super().__init__()
        self.setTabChangesFocus(True)
        self.setAcceptDrops(False)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.document().setDocumentMargin(2)
        self.textChanged.connect(lambda: typed(self.text()))
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def text(self) -> str:
        return self.toPlainText()

    def show_text(self, text: str) -> None:
        with QSignalBlocker(self):
            self.setPlainText(text)

    def show_end(self) -> None:
        self.moveCursor(QTextCursor.MoveOperation.End)
        self.ensureCursorVisible()

    def sizeHint(self) -> QSize:
        return QSize(super().sizeHint().width(), self.maximumHeight())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()
        self.ensureCursorVisible()

    def _fit(self) -> None:
        document, policy = self.document(), Qt.ScrollBarPolicy
        # A bar that came and went with the wrapped lines would change the wrapping, again and again.
        has_more = document.blockCount() > MOST_LINES
        self.setVerticalScrollBarPolicy(policy.ScrollBarAlwaysOn if has_more else policy.ScrollBarAlwaysOff)
        blocks = [document.findBlockByNumber(n) for n in range(min(document.blockCount(), MOST_LINES))]
        height = sum(self.blockBoundingRect(block).height() for block in blocks)  # with their wrapped lines
        lines = min(max(1, round(height) // self.fontMetrics().lineSpacing()), MOST_LINES)
        height = lines * (self.fontMetrics().lineSpacing() + 1) + (5 if self.isReadOnly() else 15)
        self.setMinimumHeight(1 if self.isReadOnly() else height)  # what is only read may give way
        self.setMaximumHeight(height)


class Choice(QComboBox):
    """A list that does not change under a wheel that scrolls the form."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class LineWithList(Choice):
    """Free text, with a list to pick from."""

    def __init__(self, typed: Typed) -> None:
        super().__init__()
        self.line = Line()
        self.setLineEdit(self.line)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setCompleter(None)  # type: ignore[arg-type]
        self.editTextChanged.connect(typed)

    def text(self) -> str:
        return self.currentText()

    def show_text(self, text: str) -> None:
        with QSignalBlocker(self):
            self.setCurrentIndex(self.findText(text))
            self.setEditText(text)
            self.line.setCursorPosition(0)

    def setPlaceholderText(self, text: str) -> None:
        self.line.setPlaceholderText(text)

    def suggest(self, texts: Sequence[str]) -> None:
        if list(texts) == [self.itemText(index) for index in range(self.count())]:
            return
        text, position = self.text(), self.line.cursorPosition()
        with QSignalBlocker(self):
            self.clear()
            self.addItems(texts)
        self.show_text(text)
        self.line.setCursorPosition(position)


Editor = Line | Lines | LineWithList
