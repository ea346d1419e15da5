import json


def test_a_flood_of_bad_lines_is_listed_in_part_and_exported_whole(operator, server, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"n":1}\n' + '<b>bold</b>\n{"n":2}\n' * 3000)
    operator.fill(tmp_path / "bad.jsonl", server=server.url, interval="0")
    assert operator.play_through().failed == 3000
    rows = operator.rows("Problems")
    assert len(rows) == 1000
    assert (rows[0][0], rows[0][1], rows[0][3]) == ("bad.jsonl", "2", "<b>bold</b>")
    assert operator.tabs.bar.tabText(1) == "Problems  3,000"
    operator.tabs.problems.table.selectRow(0)
    assert operator.tabs.problems.inspector.text.toPlainText() == "<b>bold</b>"

    operator.click(operator.tabs.problems.export)
    operator.choose(tmp_path / "letters.jsonl")
    operator.wait(lambda: operator.notice.startswith("Wrote"))
    letters = [json.loads(line) for line in (tmp_path / "letters.jsonl").read_text().splitlines()]
    assert [letter["line"] for letter in letters] == list(range(2, 6002, 2))
