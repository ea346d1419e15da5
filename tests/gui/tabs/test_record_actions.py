from PySide6.QtCore import QPoint

from tests.support.window import LEFT, NIGHT, marks, paused_before


def test_play_to_here_a_marked_row_and_pause_when_each_stop_a_flat_out_run(browsing, night, server):
    subscriber, table = server.subscribe(), browsing.tabs.records.table
    browsing.fill(pause_when=f".time == {NIGHT + 5000}")
    browsing.qtbot.mouseClick(table.viewport(), LEFT, pos=QPoint(10, table.rowViewportPosition(9) + 5))
    browsing.go_to(4)
    browsing.inspects(4)
    browsing.key("Ctrl+Shift+R")
    for number in (4, 10, 5000):
        paused_before(browsing, number)
        browsing.inspects(number)
        assert subscriber.payloads(number - 1) == night[: number - 1]
        browsing.key("Space")
    browsing.reach("done")


def test_a_row_outside_the_job_s_range_is_not_played_from(browsing):
    browsing.fill(from_="02:30")
    browsing.key("Ctrl+1")
    browsing.key("Ctrl+R")
    assert "outside the range" in browsing.notice
    assert (browsing.models.player.state, marks(browsing)[1]) == ("idle", "left out")


def test_the_selected_records_are_sent_once_after_a_question_that_names_the_destination(
    browsing, night, server
):
    subscriber = server.subscribe()
    for key in ("Down", "Shift+Down", "Shift+Down", "Ctrl+Shift+Return"):
        browsing.key(key)
    browsing.answer("Send")
    browsing.wait(lambda: browsing.notice == f"Sent 3 messages to events.replay at {server.url}.")
    assert subscriber.payloads() == night[1:4]


def test_skip_and_limit_leave_out_rows_that_have_times_too(browsing):
    browsing.fill(skip=2, limit=3)
    browsing.key("Ctrl+1")
    browsing.key("Ctrl+R")
    assert "outside the range" in browsing.notice
    assert [number for number, mark in marks(browsing).items() if mark != "left out"] == [3, 4, 5]
