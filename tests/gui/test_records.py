"""The record browser, find, breakpoints and sending by hand, as an operator uses them."""

import gzip
import json

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QMenu

from replay_console.gui.tabs.send_dialog import SendDialog

LEFT = Qt.MouseButton.LeftButton
NIGHT = 1_773_453_600  # 2026-03-14 02:00 UTC
FIRST_FAILED_PAYMENT = 4321


@pytest.fixture
def night(tmp_path):
    """Two hosts' logs, a request a second. Some fail on /cart, and later some on /pay. Returns the lines."""
    lines = []
    for n in range(1, 6001):
        path = ("/pay", "/cart", "/")[n % 3 - 1]
        fails = (path == "/cart" and n % 500 == 2) or (
            path == "/pay" and n >= FIRST_FAILED_PAYMENT and n % 30 == 1
        )
        record = {"time": NIGHT + n, "path": path, "status": 500 if fails else 200, "ms": n % 700}
        lines.append(json.dumps(record).encode())
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.jsonl").write_bytes(b"\n".join(lines[::2]) + b"\n")
    (tmp_path / "logs/b.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines[1::2]) + b"\n"))
    return lines


@pytest.fixture
def browsing(operator, night, server, tmp_path):
    operator.fill(tmp_path / "logs", server=server.url, interval="0", timestamp="time")
    operator.wait(lambda: operator.models.index.records and operator.models.archive.preview)
    operator.inspects(1)
    operator.key("Ctrl+1")
    return operator


def numbers(operator):
    return [int(number.replace(",", "")) for (number,) in operator.records("#")]


def marks(operator):
    return {row.n: operator.models.marks.of(row) for row in operator.models.browser.pages.rows}


def wheel(widget, clicks, point=(200, 25)):
    at, none = QPointF(*point), Qt.KeyboardModifier.NoModifier
    event = QWheelEvent(
        at,
        at,
        QPoint(),
        QPoint(0, 120 * clicks),
        Qt.MouseButton.NoButton,
        none,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(widget, event)


def on_field(operator, name, key):
    tree = operator.tabs.current.inspector.tree
    operator.key("Ctrl+I")
    tree.setCurrentItem(tree.findItems(name, Qt.MatchFlag.MatchExactly)[0])
    operator.key(key)


def paused_before(operator, number):
    operator.wait(lambda: operator.models.player.snapshot.paused_before == number)


def test_replay_last_night_from_just_before_the_first_500_on_pay_and_show_that_message(
    operator, night, server, tmp_path
):
    subscriber, first = server.subscribe(), FIRST_FAILED_PAYMENT
    operator.fill(tmp_path / "logs", server=server.url)
    operator.click(operator.tabs.records.use_times)
    operator.wait(lambda: operator.records("Time (UTC)"))
    operator.models.playback.change_pace("600x")

    operator.find("jq", '.status == 500 and .path == "/pay"')
    operator.key("Return")
    inspector = operator.inspects(first)
    assert inspector.shown.payload == night[first - 1]
    assert operator.tabs.records.find_bar.count.text() == "1 of 56"

    for key in ("Ctrl+B", "Esc", "Up", "Up", "Up"):
        operator.key(key)
    operator.inspects(first - 3)
    operator.key("Ctrl+R")
    paused_before(operator, first)
    assert subscriber.payloads(3) == night[first - 4 : first - 1]
    assert operator.inspects(first).shown.payload == night[first - 1]

    operator.key(".")
    assert subscriber.payloads(4) == night[first - 4 : first]
    operator.wait(
        lambda: [n for n, mark in marks(operator).items() if mark] == list(range(first - 3, first + 1))
    )


def test_the_rows_are_the_merged_files_and_any_of_them_can_be_reached(browsing, night):
    assert [text.encode() for (text,) in browsing.records("Record")][:4] == night[:4]
    browsing.key("End")
    assert browsing.inspects(6000).facts.text().splitlines()[0].endswith("b.jsonl.gz:3000")
    for place, number in (("2,500", 2500), ("02:10", 600), (NIGHT + 77, 77)):
        browsing.go_to(place)
        assert browsing.inspects(number).shown.payload == night[number - 1]
        browsing.wait(lambda number=number: number in numbers(browsing))
    for place, cause in (("7000", "ends before"), ("soon", "is not a time")):
        browsing.go_to(place)
        browsing.wait(lambda cause=cause: cause in browsing.notice)

    browsing.tabs.records.table.scroll_bar.setValue(3000)
    browsing.wait(lambda: numbers(browsing)[0] == 3001)
    wheel(browsing.tabs.records.table.viewport(), -1)
    browsing.wait(lambda: numbers(browsing)[0] == 3004)


def test_the_rows_and_find_work_before_the_archive_is_indexed(operator, archive, monkeypatch):
    monkeypatch.setattr(operator.models.index._indexing, "start", lambda work: work.close())
    operator.fill(archive(500)[0])
    operator.inspects(1)
    operator.find("Text", '"n": 498,')
    operator.key("Return")
    operator.inspects(499)
    operator.wait(lambda: numbers(operator)[-1] == 500)
    assert (operator.models.index.records, operator.models.browser.pages.count) == (None, 500)


def test_find_steps_through_matches_and_hides_the_rest_without_changing_the_job(browsing, night, tmp_path):
    job, bar = browsing.models.draft.job, browsing.tabs.records.find_bar
    found = [n for n, line in enumerate(night, 1) if b'"/cart", "status": 5' in line]
    browsing.find("Regex", r'/CART", "status": 5\d\d')
    for key, number in (
        ("Return", found[0]),
        ("F3", found[1]),
        ("Shift+F3", found[0]),
        ("Shift+F3", found[-1]),
    ):
        browsing.key(key)
        browsing.inspects(number)
    browsing.wait(lambda: [mark.record for mark in browsing.controls.timeline.match_marks] == found)
    browsing.key("F4")
    browsing.wait(lambda: numbers(browsing) == found)
    assert browsing.models.draft.job == job

    browsing.key("Ctrl+Shift+E")
    browsing.choose(tmp_path / "found.jsonl")
    browsing.wait(lambda: browsing.notice.startswith(f"Wrote {len(found)} records"))
    assert (tmp_path / "found.jsonl").read_bytes().splitlines() == [night[n - 1] for n in found]
    browsing.click(bar.case)
    browsing.wait(lambda: bar.count.text() == "No match" and not numbers(browsing))


def test_a_search_used_as_a_filter_decides_what_is_sent(browsing, night, server):
    subscriber = server.subscribe()
    browsing.find("Text", '"status": 500')
    browsing.key("Shift+F4")
    browsing.play_through()
    assert subscriber.payloads() == [line for line in night if b'"status": 500' in line]


def test_the_rows_follow_a_change_of_where_and_a_click_on_the_timeline(browsing):
    browsing.fill(where=".ms == 699")
    browsing.wait(lambda: numbers(browsing) == list(range(699, 6000, 700)))
    browsing.key("F4")
    browsing.wait(lambda: list(marks(browsing).values()).count("left out") > 10)
    browsing.fill(where="")
    browsing.click_timeline(0.5)
    browsing.wait(lambda: 3000 in numbers(browsing) and set(marks(browsing).values()) == {""})


def test_a_half_typed_filter_does_not_stop_the_browsing(browsing):
    browsing.fill(where=".ms ==")
    browsing.wait(lambda: browsing.form.fields["where"].has_error)
    browsing.go_to(3000)
    browsing.inspects(3000)
    browsing.wait(lambda: 3000 in numbers(browsing))


def test_a_wrong_query_is_explained_and_an_endless_one_can_be_cancelled(browsing):
    bar = browsing.tabs.records.find_bar
    browsing.find("Regex", "(")
    assert "cannot be used" in bar.error.text()
    browsing.models.search.find("jq", "last(repeat(.)) == 1")
    browsing.qtbot.wait(500)
    assert bar.cancel.isVisible()
    browsing.key("Esc")
    assert not bar.cancel.isVisible()
    browsing.find("jq", ".ms == 0")
    assert bar.count.text() == "8 found"


def test_a_field_s_menu_copies_adds_a_column_finds_plots_and_filters(browsing):
    on_field(browsing, "path", "Ctrl+C")
    assert QApplication.clipboard().text() == "/pay"
    on_field(browsing, "path", "C")
    browsing.wait(lambda: browsing.records(".path")[:3] == [["/pay"], ["/cart"], ["/"]])
    on_field(browsing, "ms", "P")
    browsing.wait(
        lambda: (series := browsing.models.plot.series) and series.done and max(series.highs) == 699
    )
    browsing.window.grab()
    on_field(browsing, "path", "F")
    on_field(browsing, "ms", "N")
    browsing.wait(lambda: browsing.tabs.records.find_bar.count.text() == "1 of 3")
    on_field(browsing, "path", "W")
    assert browsing.models.draft.job.where == '.path == "/pay"'
    browsing.wait(lambda: numbers(browsing)[:3] == [1, 4, 7])
    browsing.accept("Undo")
    assert browsing.models.draft.job.where is None


def test_the_inspector_shows_a_record_before_and_after_shaping(browsing, night):
    browsing.fill(map="{status}", subject="http.{status}")
    inspector = browsing.tabs.records.inspector
    browsing.wait(lambda: list(inspector.version.buttons) == ["In the archive", "As sent"])
    assert inspector.shown.payload == night[0]
    browsing.key("F8")
    browsing.wait(
        lambda: (inspector.shown.payload, inspector.shown.subject) == (b'{"status":200}', "http.200")
    )


def test_the_rows_follow_the_playhead_until_the_user_scrolls(browsing):
    browser = browsing.models.browser
    browsing.fill(interval="5ms")
    browsing.start()
    browsing.wait(lambda: numbers(browsing)[0] > 1 and "sent" in marks(browsing).values())
    wheel(browsing.tabs.records.table.viewport(), 3000)
    reached = browsing.models.player.snapshot.record
    browsing.wait(lambda: browsing.models.player.snapshot.record > reached + 100)
    assert (browser.is_following, numbers(browsing)[0]) == (False, 1)
    browsing.key("Ctrl+L")
    browsing.wait(lambda: numbers(browsing)[0] > reached)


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


def test_the_timeline_zooms_at_the_pointer_pans_and_keeps_a_dragged_range(browsing):
    timeline, whole = browsing.controls.timeline, browsing.models.index.scale
    point = browsing.timeline_point(0.25)
    wheel(timeline, 10, (point.x(), point.y()))
    assert timeline.view.span == pytest.approx(whole.span * 0.8**10)
    assert timeline.view.place(whole.value_at(0.25)) == pytest.approx(0.25, abs=0.02)
    start = timeline.view.start
    browsing.key("Ctrl+T")
    browsing.key("Shift+Right")
    assert timeline.view.start == pytest.approx(start + timeline.view.span / 10, abs=2)

    browsing.qtbot.mousePress(timeline, LEFT, pos=browsing.timeline_point(0.4))
    browsing.qtbot.mouseRelease(timeline, LEFT, pos=browsing.timeline_point(0.6))
    places = map(timeline.view.place, whole.range_of(browsing.models.draft.job))
    assert list(places) == pytest.approx([0.4, 0.6], abs=0.01)
    browsing.key("Ctrl+0")
    assert timeline.view == whole


def test_files_that_changed_are_read_again_on_request(operator, archive):
    operator.fill(archive(3)[0])
    operator.wait(lambda: operator.models.index.records == 3 and numbers(operator))
    archive(5)
    operator.key("F5")
    operator.wait(lambda: numbers(operator) == [1, 2, 3, 4, 5])


def test_no_two_actions_share_a_key(operator):
    actions = (action for menu in operator.window.menus.findChildren(QMenu) for action in menu.actions())
    keys = [key.toString() for action in actions for key in action.shortcuts() if not key.isEmpty()]
    assert len(keys) == len(set(keys)) > 40


def test_a_stream_is_browsed_with_the_job_s_login_once_its_address_is_whole(operator, start_server, archive):
    secured, (path, lines) = start_server("authorization { user: ops, password: s3cret }"), archive(3)
    operator.fill(path, server=secured.url, user="ops", password="s3cret", create_stream="S", interval="0")
    operator.play_through()
    operator.fill(create_stream="", subject="copy", server=secured.url)
    operator.models.draft.set(path="stream:S")
    operator.qtbot.wait(600)
    assert not operator.records("Record")
    operator.key("Tab")
    operator.wait(lambda: operator.records("Record") == [[line.decode()] for line in lines])
