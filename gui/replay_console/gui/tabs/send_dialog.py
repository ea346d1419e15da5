"""Edit and send: one changed message, sent once. The archive is never changed."""

from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from replay_console.gui.form.fields import FormField
from replay_console.gui.model.json_tree import root_of
from replay_console.gui.model.sending import Sending
from replay_console.gui.processes.engine import Command
from replay_console.gui.widgets.basic import STRETCH, Label, button, column, fixed_font, row, shortcut
from replay_console.gui.widgets.editors import Line

MOST_EDITED_BYTES = 200_000  # Qt's editor is too slow for more


class SendDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        sending: Sending,
        payload: bytes,
        *,
        record: int | None,
        subject: str | None = None,
    ) -> None:
        """In place of a `record`, the message is shaped and routed as that would be."""
        super().__init__(parent.window())
        self.setWindowTitle(f"Edit and send record {record:,}" if record else "Edit and send")
        self._sending, self._payload, self._record = sending, payload, record
        self._was_json = root_of(payload) is not None
        self._line_end = b"\r\n" if b"\r\n" in payload else b"\n"
        self._is_hex = False
        self.subject = Line(lambda _: self._check())
        self.subject.setPlaceholderText("as the job routes it")
        self.subject.setText(subject or "")
        self.editor = QPlainTextEdit()
        self.editor.setAccessibleName("Payload")
        self.editor.setFont(fixed_font())
        self.editor.setTabChangesFocus(True)
        self.editor.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        if len(payload) > MOST_EDITED_BYTES:
            self.editor.setPlaceholderText("This record is too large to edit here. It is sent as it is.")
            self.editor.setReadOnly(True)
        else:
            self.editor.setPlainText(payload.decode(errors="replace").replace("\r\n", "\n"))
            if self._edited() != payload:  # as text, some of its bytes would change
                self._is_hex = True
                self.editor.setPlainText(payload.hex(" "))
        self.editor.textChanged.connect(self._check)
        self.remark = Label(look="small", wrap=True)
        self.send = button("Send", self._send, "primary")
        shortcut(self, "Send", "Ctrl+Return", self.send.click)
        buttons = row(STRETCH, button("Cancel", self.reject), self.send)
        subject_field = FormField("Subject", self.subject, "")
        self.setLayout(
            column(self.editor, subject_field, self.remark, buttons, gap=10, margins=(16, 16, 16, 16))
        )
        self.resize(640, 380)
        self.editor.setFocus()
        self._check()

    def _edited(self) -> bytes:
        """Raises ValueError."""
        if self.editor.isReadOnly():
            return self._payload
        text = self.editor.document().toRawText().replace("\u2029", "\n")  # toPlainText changes some spaces
        return bytes.fromhex(text) if self._is_hex else text.encode().replace(b"\n", self._line_end)

    def _check(self) -> None:
        title = f"Send to {self._sending.destination(self.subject.text().strip())}"
        self.send.setText(title.replace("&", "&&"))
        self.send.setAccessibleName(title)
        try:
            edited = self._edited()
        except ValueError:
            self.remark.show_text("Write each byte as two hex digits.", "bad")
            self.send.setEnabled(False)
            return
        is_broken = self._was_json and not self._is_hex and root_of(edited) is None
        remark = "The payload is not plain text, so it is shown in hex. " * self._is_hex
        remark += "It is sent once (Ctrl+Enter). The archive stays as it is."
        self.remark.show_text(*(("This is no longer valid JSON.", "warning") if is_broken else (remark, "")))
        self.send.setEnabled(True)

    def _send(self) -> None:
        subject = self.subject.text().strip() or None
        command = Command("send_message", self._edited(), record=self._record, subject=subject)
        self._sending.send(command, subject)
        self.accept()
