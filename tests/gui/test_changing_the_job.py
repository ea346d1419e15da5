"""What the window does when the job changes around a run, and when edits could be lost."""

import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from replay_console.core import Job, Recorder, load_job


def stop_after_one(operator, server, path):
    subscriber = server.subscribe()
    operator.fill(path, server=server.url, interval="1h")
    operator.start()
    subscriber.payloads(1)
    operator.click(operator.controls.stop)
    operator.reach("done")
    return subscriber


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


@pytest.mark.parametrize(("given", "taken_back"), [({"context": "prod"}, ""), ({"local": True}, False)])
def test_a_typed_server_comes_back_when_what_replaced_it_is_cleared(operator, server, given, taken_back):
    operator.fill(server=server.url)
    operator.fill(**given)
    assert operator.models.draft.job.server is None
    operator.fill(**dict.fromkeys(given, taken_back))
    assert operator.form.fields["server"].editor.text() == server.url
    assert operator.controls.server.text() == server.url


def test_a_new_source_is_idle_and_its_timestamp_is_detected_afresh(operator, server, archive, tmp_path):
    operator.fill(archive(3)[0], server=server.url)
    operator.wait(lambda: operator.models.archive.likely_stamp)
    operator.click(operator.form.pace.choices.buttons["Original"])
    operator.fill(speed="6000")
    operator.play_through()

    (tmp_path / "other.jsonl").write_text('{"at":"2026-01-01T00:00:00Z"}\n{"at":"2026-01-01T00:00:01Z"}\n')
    operator.fill(tmp_path / "other.jsonl")
    assert (operator.controls.status.text(), operator.controls.progress.text()) == ("Idle", "")
    assert operator.notice == ""
    operator.wait(lambda: operator.form.fields["timestamp"].editor.text() == "at")

    (tmp_path / "plain.jsonl").write_text('{"name":"a"}\n')
    operator.fill(tmp_path / "plain.jsonl")
    operator.wait(lambda: not operator.models.draft.job.has_timestamp)
    assert operator.play_through().success == 1


def test_a_refused_start_keeps_the_last_run_s_problems(operator, server, start_server, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"n":1}\n{"n":\n{"n":3}\n')
    operator.fill(tmp_path / "bad.jsonl", server=server.url, interval="0")
    assert operator.play_through().failed == 1
    operator.fill(server=start_server("authorization { token: s3cret }").url)
    operator.click(operator.controls.play)
    operator.wait(lambda: "authorization violation" in operator.notice)

    assert [row[1] for row in operator.rows("Problems")] == ["2"]
    operator.click(operator.tabs.problems.export)
    operator.choose(tmp_path / "letters.jsonl")
    operator.wait(lambda: operator.notice.startswith("Wrote"))
    assert json.loads((tmp_path / "letters.jsonl").read_text())["line"] == 2


def test_a_start_that_cannot_connect_keeps_the_last_run_s_position(operator, server, archive):
    path, lines = archive(4)
    stop_after_one(operator, server, path)
    server.kill()
    operator.fill(interval="0")
    operator.click(operator.controls.play)
    operator.wait(lambda: "connection refused" in operator.notice)
    server.start()
    subscriber = server.subscribe()
    operator.accept("Resume")
    operator.wait(lambda: operator.notice.startswith("Finished"))
    assert subscriber.payloads() == lines[1:]


def test_typing_a_start_replaces_the_one_chosen_on_the_timeline(operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(11)
    operator.fill(path, server=server.url, timestamp="time", speed="1e6")
    operator.click_timeline(0.75)
    assert operator.controls.progress.text() == "Start plays from here"
    operator.fill(from_="2023-11-14T22:15:20Z")
    assert operator.controls.progress.text() == ""
    operator.play_through()
    assert subscriber.payloads() == lines[2:]


def test_after_a_change_of_the_job_only_a_resume_that_works_is_offered(operator, server, archive):
    path, lines = archive(4)
    subscriber = stop_after_one(operator, server, path)
    operator.fill(where=".n > 2")
    assert operator.notice == "The run cannot resume with another “Where”."
    assert list(operator.workspace.notice.offers) == ["Undo the change and resume", "Start over"]
    operator.fill(where="")
    assert list(operator.workspace.notice.offers) == ["Resume"]

    operator.fill(wrap="event")
    operator.accept("Undo the change and resume")
    operator.wait(lambda: operator.models.player.state == "playing")
    operator.models.playback.change_pace("flat out")
    operator.reach("done")
    assert subscriber.payloads() == lines


def test_a_resume_over_a_changed_file_is_explained_without_the_window_s_own_paths(operator, server, archive):
    path, _ = archive(4)
    stop_after_one(operator, server, path)
    path.write_text('{"other":1}\n')
    operator.accept("Resume")
    operator.wait(lambda: operator.notice.startswith("The run cannot resume, because its files"))
    assert list(operator.workspace.notice.offers) == ["Start over"]
    assert not operator.form.fields["checkpoint"].isVisible()


def test_the_form_s_rate_applies_to_the_run(operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(50)
    operator.fill(path, server=server.url)
    operator.click(operator.form.pace.choices.buttons["Rate"])
    operator.fill(rate="0.001")
    operator.start()
    operator.fill(rate="5000")
    operator.reach("done")
    assert subscriber.payloads() == lines


def test_an_added_file_is_brought_into_sight(operator, archive):
    for section in operator.form.sections.values():
        operator.click(section.fold)
    operator.form.scroll_area.ensureWidgetVisible(operator.form.fields["dry_run"])
    paths = operator.form.source.paths
    assert paths.visibleRegion().isEmpty()
    operator.models.draft.add_paths([str(archive(1, f"{number}.jsonl")[0]) for number in range(6)])
    operator.wait(lambda: paths.textCursor().atEnd() and paths.viewport().rect().contains(paths.cursorRect()))
    assert not paths.visibleRegion().isEmpty()


def test_a_capture_names_the_subjects_that_it_really_goes_to(operator, server, archive, tmp_path):
    with Recorder(
        tmp_path / "capture.jsonl", "orders.>", connection=Job(server=server.url), limit=1
    ) as recorder:
        server.subscribe("unused").publish("orders.new", b"{}")
        recorder.wait()
    operator.fill(tmp_path / "capture.jsonl", server=server.url)
    assert operator.controls.subject.text() != "→  events.replay"
    operator.wait(lambda: "recorded subjects: orders.new" in operator.controls.subject.text())
    operator.form.fields["remap"].editor.setPlainText("orders.>=staging.>")
    operator.wait(lambda: "staging.new" in operator.controls.subject.text())
    operator.form.fields["remap"].editor.clear()
    operator.fill(archive(1)[0])
    operator.wait(lambda: operator.controls.subject.text() == "→  events.replay")
