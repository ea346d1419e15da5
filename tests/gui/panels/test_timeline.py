import pytest
from PySide6.QtCore import Qt

from tests.support.window import LEFT, at, wheel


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


def test_typing_a_start_replaces_the_one_chosen_on_the_timeline(operator, server, archive):
    subscriber, (path, lines) = server.subscribe(), archive(11)
    operator.fill(path, server=server.url, timestamp="time", speed="1e6")
    operator.click_timeline(0.75)
    assert operator.controls.progress.text() == "Start plays from here"
    operator.fill(from_="2023-11-14T22:15:20Z")
    assert operator.controls.progress.text() == ""
    operator.play_through()
    assert subscriber.payloads() == lines[2:]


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


def test_a_plot_that_cannot_be_read_is_removed(operator, archive):
    path, _ = archive(3)
    operator.fill(path)
    operator.wait(lambda: operator.models.index.scale)
    path.unlink()
    operator.models.plot.plot("n")
    operator.wait(lambda: operator.notice.startswith("Cannot plot n"))
    assert not operator.controls.timeline.remove_plot.isVisible()
