import json

from replay_console.gui.model.run_files import RunFiles
from tests.support.streams import stream_payloads


def stop_after_one(operator, server, path):
    subscriber = server.subscribe()
    operator.fill(path, server=server.url, interval="1h")
    operator.start()
    subscriber.payloads(1)
    operator.click(operator.controls.stop)
    operator.reach("done")
    return subscriber


def test_after_the_engine_dies_the_run_resumes_with_each_record_stored_once(operator, server, archive):
    path, lines = archive(40)
    operator.fill(path, server=server.url, interval="1h", create_stream="EVENTS")
    operator.start()
    operator.wait(lambda: operator.models.player.snapshot.summary.success)
    operator.wait(lambda: (saved := RunFiles.latest().interrupted()) and saved.success)
    operator.models.player.engine.kill()
    operator.reach("done")
    assert "The engine died" in operator.notice

    operator.fill(interval="0")
    operator.accept("Resume")
    operator.wait(lambda: operator.notice.startswith("Finished"))
    assert stream_payloads(server) == lines


def test_quitting_mid_run_asks_first_and_the_next_window_offers_to_resume(new_operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(20)
    first = new_operator()
    first.fill(path, server=server.url, interval="1h")
    first.start()
    subscriber.payloads(1)
    first.window.close()
    assert first.window.isVisible()
    first.answer("Stop and quit")
    first.answer("Discard")
    assert first.window.closed.is_set()
    first.leave()

    second = new_operator()
    second.models.runs.offer_last_run()
    assert "interrupted with 1 sent" in second.notice
    second.accept("Resume")
    second.reach("playing")
    second.models.playback.change_pace("flat out")
    second.reach("done")
    assert subscriber.payloads() == lines


def test_start_after_a_stop_plays_from_the_beginning(operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(5)
    operator.fill(path, server=server.url, interval="1h")
    operator.start()
    subscriber.payloads(1)
    operator.click(operator.controls.stop)
    operator.reach("done")
    operator.fill(interval="0")
    operator.click(operator.controls.play)
    operator.wait(lambda: operator.notice.startswith("Finished"))
    assert subscriber.payloads() == lines[:1] + lines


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


def test_the_offer_at_start_up_cannot_replace_a_job_that_was_typed_since(new_operator, server, archive):
    first = new_operator()
    stop_after_one(first, server, archive(4)[0])
    first.leave()
    second = new_operator()
    second.models.runs.offer_last_run()
    assert "Resume" in second.workspace.notice.offers
    second.fill(subject="typed")
    assert not second.workspace.notice.offers
