import os
from pathlib import Path

import pytest
from platformdirs import user_config_path
from PySide6.QtWidgets import QApplication, QInputDialog

LOGIN = {"user": "ops", "pass": "s3cret"}


@pytest.fixture
def secured(start_server):
    return start_server("authorization { user: ops, password: s3cret }")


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


def test_a_test_lists_the_streams_and_offers_their_subjects(operator, server, archive, command):
    command(
        "play", archive(1)[0], "--server", server.url, "--subject", "orders.{type}", "--create-stream", "O"
    )
    operator.fill(server=server.url)
    assert run_test(operator).endswith("1 stream")
    assert operator.form.fields["create_stream"].editor.itemText(0) == "O"
    assert operator.form.fields["subject"].editor.itemText(0) == "orders.replay"


def test_a_test_says_when_no_stream_takes_the_subject_and_when_the_server_has_gone(operator, server, archive):
    shown = operator.form.destination.test_result
    operator.fill(archive(2)[0], server=server.url, jetstream=True, subject="by.{type}", interval="0")
    assert "No stream takes by." in run_test(operator)
    assert shown.property("tone") == "bad"
    operator.fill(create_stream="S")
    assert shown.property("tone") == "good"
    operator.play_through()
    operator.fill(create_stream="")
    operator.wait(lambda: shown.text().endswith("1 stream"))
    operator.fill(subject="other")
    assert "No stream takes other" in shown.text()

    server.kill()
    operator.wait(lambda: shown.text().startswith("Disconnected at"))
    assert shown.property("tone") == "bad"


def test_a_wrong_password_is_named_as_the_cause(operator, secured):
    operator.fill(server=secured.url, user="ops", password="wrong")
    assert "authorization violation" in run_test(operator)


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


def test_two_windows_keep_each_other_s_connections(new_operator):
    first, second, idle = new_operator(), new_operator(), new_operator()
    for operator, name in ((first, "staging"), (second, "test")):
        operator.fill(server=f"nats://127.0.0.1:{len(name)}")
        save_connection(operator, name)
    for operator in (first, second, idle):
        operator.leave()
    assert new_operator().models.connections.names == ["staging", "test"]


def test_damaged_settings_are_named_and_never_overwritten(new_operator):
    folder = user_config_path("replay-console", ensure_exists=True)
    (folder / "window.json").write_text(typo := '{"connections": {"staging": {"server": "a"},}}')
    operator = new_operator()
    assert "trailing comma" in operator.notice and "window.damaged.json" in operator.notice
    operator.leave()
    assert (folder / "window.damaged.json").read_text() == typo
