import json

import pytest

from replay_console.gui.tabs.send_dialog import SendDialog
from tests.support.window import marks


def test_an_edited_record_is_sent_once_and_the_archive_stays(browsing, server, tmp_path):
    subscriber, before = server.subscribe("http.*"), (tmp_path / "logs/a.jsonl").read_bytes()
    browsing.fill(subject="http.{status}")
    browsing.key("F2")
    dialog = browsing.dialog(SendDialog)
    assert dialog.send.text() == f"Send to http.{{status}} at {server.url}"
    dialog.editor.setPlainText(dialog.editor.toPlainText().replace("200", "418"))
    browsing.click(dialog.send)
    browsing.wait(lambda: browsing.notice.startswith("Sent 1 message"))
    assert [(one.subject, json.loads(one.data)["status"]) for one in subscriber.messages()] == [
        ("http.418", 418)
    ]
    assert (tmp_path / "logs/a.jsonl").read_bytes() == before


def test_a_large_failed_record_is_repaired_and_sent_whole(operator, server, tmp_path):
    broken = '{"text":"' + "x" * 50_000 + '"'
    (tmp_path / "bad.jsonl").write_text(f'{{"n":1}}\n{broken}\n{{"n":3}}\n')
    operator.fill(tmp_path / "bad.jsonl", server=server.url, interval="0")
    operator.play_through()
    operator.wait(lambda: marks(operator) == {1: "sent", 2: "failed", 3: "sent"})
    subscriber = server.subscribe()
    operator.rows("Problems")
    operator.tabs.problems.table.selectRow(0)
    operator.click(operator.tabs.problems.edit)
    dialog = operator.dialog(SendDialog)
    dialog.editor.setPlainText(dialog.editor.toPlainText() + "}")
    operator.click(dialog.send)
    operator.wait(lambda: operator.notice.startswith("Sent"))
    assert subscriber.payloads() == [broken.encode() + b"}"]


@pytest.mark.parametrize(
    "payload", [b"a\r\nb\r\n", "a\u00a0b\u2028".encode(), b"\xff\x00\x01", b"a\rb\n", b"x" * 300_000], ids=len
)
def test_a_payload_that_is_not_edited_is_sent_byte_for_byte(operator, server, archive, payload):
    subscriber = server.subscribe()
    operator.fill(archive(1)[0], server=server.url)
    SendDialog(operator.window, operator.models.sending, payload, record=None).send.click()
    operator.wait(lambda: operator.notice.startswith("Sent"))
    assert subscriber.payloads() == [payload]
