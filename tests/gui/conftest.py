import asyncio
import gzip
import json

import keyring
import keyring.backend
import keyring.backends.fail
import pytest
import qasync
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QCheckBox, QFileDialog, QInputDialog, QLineEdit, QMessageBox

from replay_console.gui.app import open_window
from tests.support.window import FIRST_FAILED_PAYMENT, NIGHT


class Operator:
    """Operates one window by mouse and keyboard."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = open_window()
        self.window.activateWindow()
        self.models, self.form, self.workspace = self.window.models, self.window.form, self.window.workspace
        self.controls, self.tabs = self.workspace.controls, self.workspace.tabs
        self.wait(self.window.isActiveWindow)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def click(self, button):
        self.qtbot.wait(1)  # for the layout to settle
        self.wait(lambda: button.isVisible() and button.isEnabled())
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def type(self, editor, text):
        line = getattr(editor, "line", editor)
        line.setFocus()
        line.selectAll()
        self.qtbot.keyClick(line, Qt.Key.Key_Delete)
        self.qtbot.keyClicks(line, str(text))

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget() or self.window, key, modifier)

    def fill(self, path=None, **options):
        if path is not None:
            self.form.source.paths.setPlainText(str(path))
        for name, value in options.items():
            field = self.form.fields[name]
            if not field.isVisible():
                self.click(field.parent().fold)
            assert field.isVisible(), name
            if isinstance(field.editor, QCheckBox):
                assert field.editor.isChecked() != value
                field.editor.click()
            else:
                self.type(field.editor, value)

    def start(self, state="playing"):
        self.click(self.controls.play)
        self.reach(state)

    def reach(self, state):
        self.wait(lambda: self.models.player.state in (state, "done"))
        assert self.models.player.state == state, self.notice

    def play_through(self):
        self.start("done")
        return self.models.player.snapshot.summary

    def dialog(self, kind):
        self.wait(lambda: any(one.isVisible() for one in self.window.findChildren(kind)))
        return next(one for one in self.window.findChildren(kind) if one.isVisible())

    def choose(self, path, closes_window=False):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        if not closes_window:
            self.activate()

    def activate(self):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)

    def answer(self, title):
        self.click(next(button for button in self.dialog(QMessageBox).buttons() if button.text() == title))

    def timeline_point(self, place):
        self.wait(lambda: self.models.index.scale)
        return QPoint(round(1 + place * (self.controls.timeline.width() - 2)), 25)

    def click_timeline(self, place):
        self.qtbot.mouseClick(
            self.controls.timeline, Qt.MouseButton.LeftButton, pos=self.timeline_point(place)
        )

    def rows(self, title):
        """What a tab shows now."""
        self.tabs.open(title)
        model = getattr(self.tabs, title.lower()).table.model()
        columns = range(model.columnCount())
        return [[model.index(row, column).data() for column in columns] for row in range(model.rowCount())]

    def records(self, *titles):
        """These columns of the records in view."""
        rows, shown = self.rows("Records"), [column.title for column in self.tabs.records.table.columns]
        return (
            [[row[shown.index(title)] for title in titles] for row in rows]
            if set(titles) <= set(shown)
            else []
        )

    def key(self, keys):
        """Presses a key such as Ctrl+F, once the window has caught up."""
        self.qtbot.wait(1)
        self.qtbot.keyClick(
            QApplication.focusWidget() or self.window,
            QKeySequence(keys)[0].key(),
            QKeySequence(keys)[0].keyboardModifiers(),
        )

    def inspects(self, number):
        self.wait(lambda: self.tabs.current.inspector.title.text() == f"Record {number:,}")
        return self.tabs.current.inspector

    def find(self, mode, text):
        bar = self.tabs.records.find_bar
        self.click(bar.mode.buttons[mode])
        self.type(bar.line, text)
        self.wait(lambda: not self.models.search.is_running)

    def go_to(self, text):
        self.key("Ctrl+G")
        dialog = self.dialog(QInputDialog)
        dialog.setTextValue(str(text))
        dialog.accept()
        self.activate()

    @property
    def notice(self):
        return self.workspace.notice.text.text() if self.workspace.notice.isVisible() else ""

    def accept(self, offer):
        self.wait(lambda: offer in self.workspace.notice.offers)
        self.click(self.workspace.notice.offers[offer])

    def leave(self):
        if not self.window.closed.is_set():
            self.window.close_without_asking()
        closing = asyncio.ensure_future(self.models.close())
        self.wait(closing.done)
        closing.result()


@pytest.fixture(scope="session")
def loop(qapp):
    """One for all tests, since stopping it would also end Qt's."""
    loop = qasync.QEventLoop(qapp, already_running=True)
    yield loop
    loop.stop()
    loop.close()


@pytest.fixture
def new_operator(qapp, qtbot, loop):
    """Opens windows on a running asyncio loop. A task's unexpected error fails the test."""
    asyncio.set_event_loop(loop)
    asyncio.events._set_running_loop(loop)
    bugs, operators = [], []
    loop.set_exception_handler(lambda _, context: bugs.append(context))
    qapp.setQuitOnLastWindowClosed(False)
    keyring.set_keyring(keyring.backends.fail.Keyring())

    def new():
        operators.append(Operator(qtbot))
        return operators[-1]

    yield new
    for operator in operators:
        operator.leave()
    qtbot.wait(20)
    # The program ends its loop here. This loop goes on, so no task may stay and touch a deleted window.
    qtbot.waitUntil(lambda: not [task.cancel() for task in asyncio.all_tasks(loop)], timeout=60_000)
    for operator in operators:
        operator.window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    asyncio.events._set_running_loop(None)
    asyncio.set_event_loop(None)
    assert not [bug for bug in bugs if "exception" in bug]


@pytest.fixture
def operator(new_operator):
    return new_operator()


@pytest.fixture
def fake_keyring(new_operator):
    """Stands in for the system keyring, which a test must not touch."""
    kept = {}

    class Keyring(keyring.backend.KeyringBackend):
        priority = 0

        def get_password(self, service, account):
            return kept.get(account)

        def set_password(self, service, account, secret):
            kept[account] = secret

        def delete_password(self, service, account):
            del kept[account]

    keyring.set_keyring(Keyring())
    return kept


@pytest.fixture
def archive(tmp_path):
    """Writes `count` records, a minute apart, and returns the file and its lines."""

    def write(count, name="events.jsonl"):
        records = ({"n": n, "time": 1_700_000_000 + 60 * n, "type": "ab"[n % 2]} for n in range(count))
        lines = [json.dumps(record).encode() for record in records]
        (tmp_path / name).write_bytes(b"".join(line + b"\n" for line in lines))
        return tmp_path / name, lines

    return write


@pytest.fixture
def secured(start_server):
    return start_server("authorization { user: ops, password: s3cret }")


@pytest.fixture
def night(tmp_path):
    """Two hosts' logs, a request a second. Some fail on /cart, and later some on /pay. Returns the lines."""
    lines = []
    for n in range(1, 6001):
        path = ("/pay", "/cart", "/")[n % 3 - 1]
        fails = (path == "/cart" and n % 500 == 2) or (
            path == "/pay" and n >= FIRST_FAILED_PAYMENT and n % 30 == 1
        )
        record = {"time": NIGHT + n, "path": path, "status": 500 if fails else 200, "ms": n % 700}
        lines.append(json.dumps(record).encode())
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.jsonl").write_bytes(b"\n".join(lines[::2]) + b"\n")
    (tmp_path / "logs/b.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines[1::2]) + b"\n"))
    return lines


@pytest.fixture
def browsing(operator, night, server, tmp_path):
    operator.fill(tmp_path / "logs", server=server.url, interval="0", timestamp="time")
    operator.wait(lambda: operator.models.index.records and operator.models.archive.preview)
    operator.inspects(1)
    operator.key("Ctrl+1")
    return operator
