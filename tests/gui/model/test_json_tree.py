from replay_console.gui.model.json_tree import root_of


def test_only_a_number_or_a_text_that_spells_one_can_be_plotted():
    nodes, _ = root_of(b'[7, -1.5e-7, "12.", ".5", "10.0.0.1", "2026-03", "1e", true]').children()
    assert [node.value for node in nodes if node.is_numeric] == ["7", "-1.5e-7", "12.", ".5"]
