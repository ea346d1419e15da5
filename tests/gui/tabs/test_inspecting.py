from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.support.window import numbers


def on_field(operator, name, key):
    tree = operator.tabs.current.inspector.tree
    operator.key("Ctrl+I")
    tree.setCurrentItem(tree.findItems(name, Qt.MatchFlag.MatchExactly)[0])
    operator.key(key)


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
