"""A record's fields as a tree, with a menu for the chosen one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QColor, QGuiApplication
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from replay_console.gui.model.json_tree import MOST_CHILDREN, FieldPath, Node
from replay_console.gui.widgets.basic import fixed_font, open_menu, shortcut
from replay_console.gui.widgets.theme import Theme

OPEN_AT_FIRST = 40  # rows
_COLORS = {"string": "good", "number": "accent", "literal": "warning"}


class FieldAction(NamedTuple):
    title: str
    key: str
    act: Callable[[Node], object]
    applies: Callable[[Node], bool] = lambda _: True


class _Item(QTreeWidgetItem):
    node: Node
    other: Node | None  # the same field of the record that this one is compared with


class FieldTree(QTreeWidget):
    """What the user has opened, closed or chosen stays so from one record to the next."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._is_open: dict[FieldPath, bool] = {}
        self._chosen: FieldPath | None = None
        self._is_compared = False
        self._marked: frozenset[str] = frozenset()
        self._rows = 0
        self.field_actions: dict[FieldAction, QAction] = {}
        self.setAccessibleName("Fields")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setFont(fixed_font())
        self.setTabKeyNavigation(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._open_menu)
        self.itemExpanded.connect(partial(self._note_opened, True))
        self.itemCollapsed.connect(partial(self._note_opened, False))
        self.currentItemChanged.connect(self._note_chosen)
        self.offer(
            FieldAction(
                "Copy the value", "Ctrl+C", lambda node: QGuiApplication.clipboard().setText(node.value)
            )
        )

    @property
    def chosen(self) -> Node | None:
        return getattr(self.currentItem(), "node", None)

    def offer(self, action: FieldAction) -> None:
        """Add an entry to the fields' menu."""

        def act() -> None:
            if self.chosen and action.applies(self.chosen):
                action.act(self.chosen)

        self.field_actions[action] = shortcut(self, action.title, action.key, act)

    def show_fields(self, root: Node | None, compared_with: Node | None, marked: frozenset[str]) -> None:
        """Fields that differ from those of `compared_with` are marked, and so are those named in `marked`."""
        self._marked = marked
        chosen, top = self._chosen, self.verticalScrollBar().value()
        self.setCurrentItem(None)  # type: ignore[call-overload]
        self.clear()
        self._chosen, self._rows, self._is_compared = chosen, 0, compared_with is not None
        if root:
            self._add_children(self.invisibleRootItem(), root, compared_with)
        self._fit_names()
        self.verticalScrollBar().setValue(top)

    def _add_children(self, parent: QTreeWidgetItem, node: Node, other: Node | None) -> None:
        children, has_more = node.children()
        others = {one.path: one for one in other.children()[0]} if other else {}
        items = [self._item(child, others.get(child.path)) for child in children]
        parent.addChildren(items)
        self._rows += len(items)
        if has_more:
            QTreeWidgetItem(parent, ["…", f"Text shows all; this shows {MOST_CHILDREN}"]).setDisabled(True)
        for item in items:
            path = item.node.path
            if path == self._chosen:
                self.setCurrentItem(item)
            is_small = self._rows < OPEN_AT_FIRST and len(item.node.text) < 2000 and len(path) < 4
            if item.node.kind not in _COLORS and self._is_open.get(path, is_small):
                item.setExpanded(True)

    def _item(self, node: Node, other: Node | None) -> _Item:
        colors = self._theme.colors
        item = _Item([str(node.path[-1])[:100].replace("\n", " ↵ "), node.summary])
        item.node, item.other = node, other
        item.setForeground(1, QColor(getattr(colors, _COLORS.get(node.kind, "faint"))))
        if node.kind not in _COLORS:
            item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        name = ".".join(map(str, node.path))
        is_named = any(f"{marked}.".startswith(f"{name}.") for marked in self._marked)
        if is_named or (self._is_compared and not node.equals(other)):
            for column in range(2):
                item.setBackground(column, QColor(colors.warning_wash))
        return item

    def _note_opened(self, is_open: bool, item: _Item) -> None:
        if item is self.currentItem() or not is_open or self.underMouse():
            self._is_open[item.node.path] = is_open
        item.setText(1, "" if is_open else item.node.summary)
        if is_open and not item.childCount():
            self._add_children(item, item.node, item.other)
            self._fit_names()

    def _note_chosen(self) -> None:
        self._chosen = self.chosen.path if self.chosen else None

    def _fit_names(self) -> None:
        self.setColumnWidth(0, min(self.sizeHintForColumn(0) + 12, max(self.width() // 2, 120)))

    def _open_menu(self, point: QPoint) -> None:
        if node := self.chosen:
            offered = [item for action, item in self.field_actions.items() if action.applies(node)]
            open_menu(self.viewport(), point, offered)
