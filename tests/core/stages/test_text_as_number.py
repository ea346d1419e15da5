import pytest

from replay_console.core import Job, Replay, find
from replay_console.core.stages.text_as_number import compared_with_numbers

FILES = {
    "a.csv": "price\n5\n500\n",
    "a.xml": "<all><row><price>5</price></row><row><price>500</price></row></all>",
    "a.log": "price=5\nprice=500\n",
}


def played(path, **options):
    got, events = [], []
    job = Job(path=str(path), interval="0", parse="logfmt" if path.suffix == ".log" else None, **options)
    with Replay(job, output=lambda message: got.append(message.data), on_event=events.append) as replay:
        summary = replay.wait()
    return got, summary.exit_code, " ".join(map(str, events))


@pytest.mark.parametrize(
    ("expression", "paths"),
    [
        (".a > 100", [".a"]),
        ("1.5 <= .a.b and .c == -2", [".a.b", ".c"]),
        ('(.a | tonumber) > 1 or .["b c"] != 0', ['.["b c"]']),
        ("select(.a > 1) | .b > 2", [".a"]),
        ("{big: (.a > 1)}", [".a"]),
        ('.a == "5"', []),
        (".a > .b", []),
        (".a | length > 1", []),
        (".a | fromjson | .b > 1", []),
        ("map(.a > 1)", []),
        (".a * 2 > 1", []),
        ('"\\(.a > 1)"', []),
    ],
)
def test_only_a_plain_comparison_of_the_records_own_field_counts(expression, paths):
    assert compared_with_numbers(expression) == paths


@pytest.mark.parametrize("name", FILES)
def test_text_that_is_compared_with_a_number_fails_and_names_the_fix(tmp_path, name):
    (path := tmp_path / name).write_text(FILES[name])
    got, code, said = played(path, where=".price > 100")
    assert (got, code) == ([], 1) and "(.price | tonumber)" in said
    got, code, _ = played(path, where="(.price | tonumber) > 100")
    assert code == 0 and len(got) == 1 and b"500" in got[0]


def test_a_typed_column_and_json_are_compared_as_they_are(tmp_path):
    (table := tmp_path / "a.csv").write_text(FILES["a.csv"])
    assert played(table, where=".price > 100", types="price=long")[:2] == ([b'{"price":500}'], 0)
    (lines := tmp_path / "a.jsonl").write_text('{"price":"5"}\n{"price":5}\n')
    assert played(lines, where=".price == 5")[:2] == ([b'{"price":5}'], 0)


def test_a_search_tells_why_it_finds_nothing(tmp_path):
    (table := tmp_path / "a.csv").write_text(FILES["a.csv"])
    problems = []
    assert not list(find(table, where=".price == 500", on_problem=problems.append))
    assert len(problems) == 2 and "tonumber" in str(problems[0])


def test_a_breakpoint_that_can_never_match_says_so(tmp_path):
    (table := tmp_path / "a.csv").write_text(FILES["a.csv"])
    got, code, said = played(table, pause_when=".price == 500")
    assert (len(got), code, said.count("tonumber")) == (2, 0, 1)
