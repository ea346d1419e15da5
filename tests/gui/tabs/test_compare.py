import json

from PySide6.QtWidgets import QTreeWidgetItemIterator

from replay_console.core import Job, play


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def compare(operator, **typed):
    tab = operator.tabs.compare
    operator.tabs.open("Compare")
    for name, text in typed.items():
        operator.type(tab.lines[name], text)
    operator.click(tab.run)
    operator.wait(lambda: tab.outcome.text() or operator.models.comparing.error)
    return tab


def fields(inspector):
    items = (step.value() for step in QTreeWidgetItemIterator(inspector.tree))
    return {item.text(0): item for item in items}


def marked(inspector):
    return [name for name, item in fields(inspector).items() if item.background(0).style().value]


def test_differing_fields_are_marked_and_can_be_ignored_from_their_menu(operator, tmp_path):
    expected = [{"id": n, "total": 1, "meta": {"at": 1, "by": "a"}} for n in range(3)]
    actual = [{"id": n, "total": 1.0 + (n == 1), "meta": {"at": 2, "by": "a"}} for n in range(2)]
    tab = compare(
        operator,
        expected=write(tmp_path / "a.jsonl", expected),
        actual=write(tmp_path / "b.jsonl", actual),
        key="id",
    )
    assert operator.rows("Compare") == [
        ["changed", "id=0", "meta.at"],
        ["changed", "id=1", "total, meta.at"],
        ["missing", "id=2", ""],
    ]
    assert marked(tab.expected) == marked(tab.actual) == ["meta", "at"]

    tab.actual.tree.setCurrentItem(fields(tab.actual)["at"])
    tab.actual.tree.setFocus()
    operator.key("Del")
    operator.wait(lambda: "1 same, 1 changed, 1 missing" in tab.outcome.text())
    assert (tab.lines["ignore"].text(), marked(tab.actual)) == ("meta.at", ["total"])


def test_a_stream_is_compared_with_the_jobs_own_messages(operator, archive, server):
    path, _ = archive(20)
    play(Job(path=path, server=server.url, create_stream="KEPT", interval="0", where='.type == "a"'))
    operator.fill(path, server=server.url, where='.type == "a"')
    assert compare(operator, actual="stream:KEPT").outcome.text() == "The messages agree: 10 same."


def test_a_side_that_is_not_there_is_named(operator, archive):
    tab = compare(operator, expected=archive(1)[0], actual="gone.jsonl")
    operator.wait(lambda: "gone.jsonl" in tab.table.empty_text)
