import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QWidget

from replay_console.gui.model.json_tree import MOST_CHILDREN
from replay_console.gui.widgets.inspector import PAGE_BYTES, Inspector, Shown
from replay_console.gui.widgets.theme import Theme


@pytest.fixture
def inspector(qtbot):
    qtbot.addWidget(owner := QWidget())
    qtbot.addWidget(made := Inspector(Theme(owner, "light")))
    made.resize(360, 400)
    made.show()
    yield made


def lines(item):
    children = (item.child(place) for place in range(item.childCount()))
    return [line for child in children for line in [(child.text(0), child.text(1)), *lines(child)]]


def test_the_tree_shows_values_as_the_record_spells_them(inspector):
    inspector.show_record("", {"": Shown(payload=b' {"a": {"<b>": 1.10}, "list": [null, "\\u00e9"]} ')})
    expected = [("a", ""), ("<b>", "1.10"), ("list", ""), ("0", "null"), ("1", '"\\u00e9"')]
    assert lines(inspector.tree.invisibleRootItem()) == expected
    inspector.tree.setCurrentItem(inspector.tree.topLevelItem(1).child(1))
    inspector.tree.actions()[0].trigger()
    assert QApplication.clipboard().text() == "é"


def test_bytes_that_are_not_json_show_as_text_and_hex(inspector):
    inspector.show_record("", {"": Shown(payload=b"<i>\xff\x00")})
    assert list(inspector.view.buttons) == ["Text", "Hex"]
    assert inspector.text.toPlainText().startswith("<i>\\xff")
    inspector.view.choose("Hex")
    assert inspector.text.toPlainText().split() == ["000000", "3c", "69", "3e", "ff", "00", "<i>.."]


def test_fields_that_differ_from_the_other_version_are_marked(inspector):
    after = Shown(
        payload=b'{"same":[1,2],"changed":2,"new":3}', compared_with=b'{"same": [1, 2], "changed": 1}'
    )
    inspector.show_record("", {"": after})
    items = map(inspector.tree.topLevelItem, range(3))
    assert [item.background(0).style() != Qt.BrushStyle.NoBrush for item in items] == [False, True, True]


@pytest.mark.parametrize("value", [[0] * 5_000_000, ["x" + "é" * 5_000_000]], ids=["many items", "one text"])
def test_only_a_little_of_a_huge_record_is_laid_out_and_its_pages_lose_nothing(inspector, value):
    payload = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    inspector.show_record("", {"": Shown(payload=payload)})
    assert inspector.tree.topLevelItemCount() <= MOST_CHILDREN + 1
    inspector.view.choose("Text")
    first = inspector.text.toPlainText().encode()
    inspector.later.click()
    assert len(first) <= PAGE_BYTES + 3
    assert payload.startswith(first + inspector.text.toPlainText().encode())
