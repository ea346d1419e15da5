from PySide6.QtWidgets import QWidget

from replay_console.gui.widgets.basic import STRETCH, column
from replay_console.gui.widgets.editors import Lines


def test_the_height_of_wrapped_lines_settles_at_every_length(qtbot):
    qtbot.addWidget(parent := QWidget())
    parent.setLayout(column(editor := Lines(lambda _: None), STRETCH))
    parent.setFixedSize(200, 300)
    parent.show()
    heights = []
    for length in range(150):
        editor.show_text("x" * length)
        qtbot.wait(1)
        heights.append(editor.height())
    assert heights == sorted(heights) and len(set(heights)) == 4
