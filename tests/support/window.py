"""Steps and values that several tests of the window share."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QInputDialog


def pick(operator, title):
    menu = operator.form.destination.menu
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text() == title).trigger()


def save_connection(operator, name):
    pick(operator, "Save this connection…")
    dialog = operator.dialog(QInputDialog)
    dialog.setTextValue(name)
    dialog.accept()


def run_test(operator):
    operator.click(operator.form.destination.test)
    operator.wait(lambda: operator.models.connection_check.result[1])
    return operator.form.destination.test_result.text()


CONTROL = Qt.KeyboardModifier.ControlModifier


def at(timeline, place):
    return QPoint(round(1 + place * (timeline.width() - 2)), 25)


LEFT = Qt.MouseButton.LeftButton
NIGHT = 1_773_453_600  # 2026-03-14 02:00 UTC
FIRST_FAILED_PAYMENT = 4321


def numbers(operator):
    return [int(number.replace(",", "")) for (number,) in operator.records("#")]


def marks(operator):
    return {row.n: operator.models.marks.of(row) for row in operator.models.browser.pages.rows}


def wheel(widget, clicks, point=(200, 25)):
    at, none = QPointF(*point), Qt.KeyboardModifier.NoModifier
    event = QWheelEvent(
        at,
        at,
        QPoint(),
        QPoint(0, 120 * clicks),
        Qt.MouseButton.NoButton,
        none,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(widget, event)


def paused_before(operator, number):
    operator.wait(lambda: operator.models.player.snapshot.paused_before == number)
