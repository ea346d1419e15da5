def test_the_selected_line_stays_selected_when_another_arrives(operator):
    notices, table = operator.models.notices, operator.tabs.log.table
    notices.log("first")
    operator.wait(lambda: [row[1] for row in operator.rows("Log")] == ["first"])
    table.selectRow(0)
    notices.log("second")
    operator.wait(lambda: [row[1] for row in operator.rows("Log")] == ["first", "second"])
    assert table.chosen.text == "first"
