from PySide6.QtCore import Qt

from replay_console.gui.model.scale import RecordOrTime


def test_a_wrong_interval_is_not_shown_as_flat_out(operator, archive):
    operator.fill(archive(1)[0], interval="10 parsecs")
    assert operator.controls.pace.text() == ""
    operator.fill(interval="20ms")
    assert operator.controls.pace.text() == "50/s"


def test_keys_pause_step_and_resume_and_the_pace_changes_live(operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(50)
    operator.fill(path, server=server.url, interval="1h")
    operator.start()
    assert subscriber.payloads(1) == lines[:1]
    operator.wait(lambda: "next in" in operator.controls.progress.text())
    operator.press(Qt.Key.Key_Space)
    operator.reach("paused")
    operator.press(Qt.Key.Key_Period)
    assert subscriber.payloads(2) == lines[:2]

    operator.type(operator.controls.pace, "5,000/s")
    operator.press(Qt.Key.Key_Return)
    operator.wait(lambda: operator.models.player.snapshot.rate == 5000)
    operator.press(Qt.Key.Key_Space)
    operator.reach("done")
    assert subscriber.payloads() == lines
    assert operator.notice.endswith("50 sent.")


def test_progress_and_time_left_follow_the_records_own_timing(operator, server, tmp_path):
    seconds = [0, *[60] * 50, 600]  # most of the bytes come in the first tenth of the time
    (tmp_path / "burst.jsonl").write_text("".join(f'{{"time":{1_700_000_000 + at}}}\n' for at in seconds))
    operator.fill(tmp_path / "burst.jsonl", server=server.url, timestamp="time")
    operator.wait(lambda: operator.models.index.scale and operator.models.index.scale.is_timed)
    operator.models.playback.change_pace("2x")
    operator.models.playback.seek(RecordOrTime(record=2))
    operator.start()
    player = operator.models.player
    operator.wait(lambda: player.snapshot.summary.success == 50)
    assert operator.controls.progress.text().startswith("10%")
    assert operator.models.index.scale.by_time(player.snapshot, player.job).seconds_left == 270


def test_the_keys_start_nothing_without_files_and_leave_the_notice_in_reach(operator):
    accepted = []
    operator.models.notices.tell("Interrupted.", offers={"Resume": lambda: accepted.append(True)})
    for key in (Qt.Key.Key_Space, Qt.Key.Key_Period, Qt.Key.Key_F6, Qt.Key.Key_Space):
        operator.press(key)
        operator.qtbot.wait(20)
    assert accepted
    assert operator.controls.status.text() == "Idle"


def test_the_form_s_rate_applies_to_the_run(operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(50)
    operator.fill(path, server=server.url)
    operator.click(operator.form.pace.choices.buttons["Rate"])
    operator.fill(rate="0.001")
    operator.start()
    operator.fill(rate="5000")
    operator.reach("done")
    assert subscriber.payloads() == lines
