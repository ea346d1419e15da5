import json
import multiprocessing
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt

from replay_console.gui.model.run_files import RunFiles
from replay_console.gui.model.scale import Position
from replay_console.resources import resource
from tests.support.nats import Client, free_port
from tests.support.streams import stream_payloads

LEFT = Qt.MouseButton.LeftButton


def at(timeline, place):
    return QPoint(round(1 + place * (timeline.width() - 2)), 25)


def test_the_public_files_arrive_whole_and_in_order(operator, server, shared_data):
    subscriber = server.subscribe()
    paths = [shared_data / name for name in ("nginx-status.jsonl", "flights-2k.json", "json-accept/*.json")]
    operator.fill("\n".join(map(str, paths)), server=server.url, interval="0")
    summary = operator.play_through()

    lines = paths[0].read_bytes().splitlines()
    documents = [json.loads(Path(name).read_bytes()) for name in list(operator.models.player.files)[1:]]
    values = [value for one in documents for value in (one if isinstance(one, list) else [one])]
    arrived = subscriber.payloads()
    assert (summary.files, summary.failed, summary.exit_code) == (97, 0, 0)
    assert arrived[: len(lines)] == lines
    assert [json.loads(payload) for payload in arrived[len(lines) :]] == values
    assert operator.workspace.charts.counters.sent.figure == f"{len(arrived):,}"
    operator.wait(lambda: {row[-1] for row in operator.rows("Files")} == {"done"})


def test_the_sample_plays_into_a_private_server_that_ends_with_the_window(operator, monkeypatch):
    monkeypatch.setenv("NATS_CREDS", "meant-for-another-server.creds")
    operator.click(operator.tabs.records.welcome.sample)
    operator.reach("playing")
    url = operator.models.server.url
    assert url in operator.controls.server.text()
    operator.wait(lambda: operator.rows("Monitor"))
    first = resource("sample/events.jsonl").read_text(encoding="utf-8").splitlines()[0]
    assert operator.rows("Monitor")[-1][1:] == [f"events.{json.loads(first)['type']}", first]

    operator.leave()
    with pytest.raises(ConnectionRefusedError):
        Client(int(url.rpartition(":")[2]), ">")
    operator.wait(lambda: not multiprocessing.active_children())


def test_a_private_server_that_died_is_replaced(operator, archive):
    operator.fill(archive(2)[0], local=True, interval="0")
    operator.play_through()
    server = operator.models.server
    server._server.stop()
    operator.wait(lambda: not server._watcher.is_alive())
    operator.models.player.clear()
    assert operator.play_through().success == 2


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


def test_a_click_on_the_timeline_sets_the_start_and_then_seeks(operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(11)
    operator.fill(path, server=server.url, timestamp="time")
    timeline = operator.controls.timeline
    operator.wait(lambda: operator.models.index.scale)
    operator.qtbot.mouseClick(timeline, LEFT, pos=at(timeline, 0.75))
    operator.click(operator.controls.step)
    operator.reach("paused")
    assert subscriber.payloads(1) == [lines[8]]

    operator.qtbot.mouseClick(timeline, LEFT, pos=at(timeline, 0.15))
    operator.click(operator.controls.step)
    assert subscriber.payloads(2) == [lines[8], lines[2]]
    operator.wait(lambda: operator.controls.position.text() == "2023-11-14 22:15:20.000 UTC")


@pytest.mark.parametrize("timed", [{}, {"timestamp": "time"}], ids=["by record", "by time"])
def test_a_dragged_range_becomes_the_loop(operator, server, archive, timed):
    subscriber, (path, lines) = server.subscribe(), archive(10)
    operator.fill(path, server=server.url, interval="0", loop_pause="10ms", **timed)
    timeline = operator.controls.timeline
    operator.wait(lambda: operator.models.index.scale)
    operator.qtbot.mousePress(timeline, LEFT, pos=at(timeline, 0.3))
    operator.qtbot.mouseRelease(timeline, LEFT, pos=at(timeline, 0.6))
    operator.accept("Loop it")
    operator.wait(lambda: len(subscriber.arrived) >= 6)
    assert subscriber.payloads()[:6] == lines[3:6] * 2
    operator.leave()


def test_the_timeline_seeks_and_slices_by_keyboard(operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(100)
    operator.fill(path, server=server.url, interval="0")
    operator.wait(lambda: operator.models.index.scale)
    operator.press(Qt.Key.Key_T, Qt.KeyboardModifier.ControlModifier)
    for key in ("PageDown", "BracketLeft", "PageDown", "PageDown", "Right", "BracketRight", "Space"):
        operator.press(Qt.Key[f"Key_{key}"])
    operator.reach("done")
    assert subscriber.payloads() == lines[10:22]


def test_an_unreachable_server_is_explained(operator, archive):
    operator.fill(archive(3)[0], server=f"nats://127.0.0.1:{free_port()}")
    assert operator.play_through().exit_code == 3
    assert "connection refused" in operator.notice
    assert "Try again" in operator.workspace.notice.offers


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


def test_progress_and_time_left_follow_the_records_own_timing(operator, server, tmp_path):
    seconds = [0, *[60] * 50, 600]  # most of the bytes come in the first tenth of the time
    (tmp_path / "burst.jsonl").write_text("".join(f'{{"time":{1_700_000_000 + at}}}\n' for at in seconds))
    operator.fill(tmp_path / "burst.jsonl", server=server.url, timestamp="time")
    operator.wait(lambda: operator.models.index.scale and operator.models.index.scale.is_timed)
    operator.models.playback.change_pace("2x")
    operator.models.playback.seek(Position(record=2))
    operator.start()
    player = operator.models.player
    operator.wait(lambda: player.snapshot.summary.success == 50)
    assert operator.controls.progress.text().startswith("10%")
    assert operator.models.index.scale.by_time(player.snapshot, player.job).seconds_left == 270


def test_one_message_is_not_charted_as_a_higher_rate(operator, server, archive):
    operator.fill(archive(1)[0], server=server.url)
    operator.play_through()
    assert max(point.messages_per_second for point in operator.models.player.history.points) <= 1


def test_the_keys_start_nothing_without_files_and_leave_the_notice_in_reach(operator):
    accepted = []
    operator.models.notices.tell("Interrupted.", offers={"Resume": lambda: accepted.append(True)})
    for key in (Qt.Key.Key_Space, Qt.Key.Key_Period, Qt.Key.Key_F6, Qt.Key.Key_Space):
        operator.press(key)
        operator.qtbot.wait(20)
    assert accepted
    assert operator.controls.status.text() == "Idle"
