import os
from pathlib import Path

from PySide6.QtWidgets import QApplication

from tests.support.window import pick, run_test, save_connection

LOGIN = {"user": "ops", "pass": "s3cret"}


def test_a_password_in_the_url_works_and_is_kept_in_the_keyring_alone(
    new_operator, fake_keyring, secured, archive, tmp_path
):
    subscriber, (path, lines) = secured.subscribe(**LOGIN), archive(3)
    first = new_operator()
    first.fill(path, server=secured.url.replace("//", "//ops:s3cret@"), interval="0")
    assert "s3cret" not in first.controls.server.text()
    first.play_through()
    assert first.form.fields["server"].editor.text() == secured.url
    save_connection(first, "staging")
    first.models.job_files.save(tmp_path / "job.json")
    first.window.menus.items["Copy as command"].trigger()
    first.wait(lambda: first.models.settings.keyring_accounts)
    first.leave()
    written = [tmp_path / "job.json", *Path(os.environ["XDG_STATE_HOME"]).parent.rglob("*.json")]
    said = [QApplication.clipboard().text(), *(line.text for line in first.models.notices.lines)]
    assert not any("s3cret" in text for text in said + [file.read_text() for file in written])

    second = new_operator()
    second.fill(path, interval="0")
    pick(second, "staging")
    assert second.controls.server.text().startswith("staging")
    second.play_through()
    assert subscriber.payloads() == lines * 2

    second.fill(server="nats://127.0.0.1:1")
    assert second.models.draft.secrets.password is None
    pick(second, "staging")
    pick(second, "Forget this connection")
    second.wait(lambda: not fake_keyring)


def test_with_no_keyring_the_password_lasts_while_the_window_does(operator, secured):
    operator.fill(server=secured.url, user="ops", password="s3cret")
    save_connection(operator, "staging")
    operator.wait(lambda: "no keyring" in operator.notice)
    assert operator.models.connections.names == ["staging"]
    assert run_test(operator).startswith("Connected")
