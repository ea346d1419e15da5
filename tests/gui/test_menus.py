from PySide6.QtWidgets import QMenu


def test_no_two_actions_share_a_key(operator):
    actions = (action for menu in operator.window.menus.findChildren(QMenu) for action in menu.actions())
    keys = [key.toString() for action in actions for key in action.shortcuts() if not key.isEmpty()]
    assert len(keys) == len(set(keys)) > 40
