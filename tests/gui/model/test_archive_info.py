from replay_console.core import Job, Recorder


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
