import json
from xml.etree import ElementTree

from tests.support.archives import write_lines


def test_equal_files_exit_0(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", [b'{"id":1}'])
    done = command("diff", "a.jsonl", "-", "--junit", "out.xml", input='{"id": 1.0}\n')
    assert (done.returncode, done.stdout) == (0, "The messages agree: 1 same.\n")
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "0"


def test_a_difference_exits_1_with_counts_and_fields(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", [b'{"id":1,"at":1,"v":"<a>"}', b'{"id":2}'])
    write_lines(tmp_path / "b.jsonl", [b'{"id":1,"at":2,"v":"\\uffff&"}'])
    done = command(
        "diff", "a.jsonl", "b.jsonl", "--key", "id", "--ignore", "at", "--json", "--junit", "out.xml"
    )
    found = json.loads(done.stdout)
    assert (done.returncode, found["changed"], found["missing"], found["fields"]) == (1, 1, 1, {"v": 1})
    failure = ElementTree.parse(tmp_path / "out.xml").find("testsuite/testcase/failure")
    assert 'v: expected "<a>", actual "\\uffff&"' in failure.text


def test_a_wrong_path_exits_2_and_replaces_an_earlier_result(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", [b"1"])
    command("diff", "a.jsonl", "a.jsonl", "--junit", "out.xml")
    assert command("diff", "a.jsonl", "gone.jsonl", "--junit", "out.xml").returncode == 2
    assert "gone.jsonl" in ElementTree.parse(tmp_path / "out.xml").find(".//failure").text


def test_addresses_in_records_are_reported_as_they_are(command, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.jsonl").write_text(f'{{"link":"https://example.com/@{name}?page={name}"}}\n')
    for options in ([], ["--json"]):
        shown = command("diff", "a.jsonl", "b.jsonl", *options).stdout
        assert "https://example.com/@a?page=a" in shown and "https://example.com/@b?page=b" in shown


def test_junit_never_replaces_a_compared_file(command, tmp_path):
    (tmp_path / "a.xml").write_text("<a><b>1</b></a>")
    assert command("diff", "*.xml", "gone.xml", "--junit", "a.xml").returncode == 2
    assert (tmp_path / "a.xml").read_text() == "<a><b>1</b></a>"


def test_an_attribute_whose_name_starts_like_the_subject_can_be_ignored(command, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.xml").write_text(f'<rows><row subjectId="{name}"/><row/></rows>')
    assert command("diff", "a.xml", "b.xml", "--ignore", "@subjectId").returncode == 0
