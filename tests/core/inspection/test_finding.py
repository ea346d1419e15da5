import random
import re

import pytest

from replay_console.core import Job, JobError, ReplayError, find, overview
from replay_console.core.batch.views import UnparsedLines
from replay_console.core.inspection.query import Pattern
from tests.support.archives import records, write_lines


def places(matches):
    return [(match.n, match.file, match.line, match.time, match.record) for match in matches]


def test_matches_are_numbered_and_timed_as_a_run_reads_them(archive):
    job, read = archive
    for is_indexed in (False, True):
        for text in (b"500", read[9000][4][-30:-10].strip(), b"a"):
            assert places(find(job, text=text.decode())) == [one for one in read if text in one[4]], (
                is_indexed
            )
        overview(job)
    assert places(find(job, regex=r"ff\d\d.\s*}$")) == [
        one for one in read if re.search(rb"ff\d\d.\s*}$", one[4])
    ]


@pytest.mark.parametrize("seed", range(3))
def test_searching_a_block_equals_searching_each_record(seed):
    rng = random.Random(seed)
    pieces = ["a", "b", "^", "$", ".", r"\s", r"\b", "[^a]", "a*", "b?", r"\n", r"\A", "(?:a|^b)", "(?s:.)"]
    for _ in range(300):
        letters = rng.choice(["ab ", "ab \r", "ab \n"])
        texts = [
            "".join(rng.choices(letters, k=rng.randrange(4))).encode() for _ in range(rng.choice([3, 99]))
        ]
        regex, text = "".join(rng.choices(pieces, k=rng.randint(1, 3))), "".join(rng.choices(letters, k=2))
        reference = re.compile(regex.replace("$", r"\Z").encode())
        expected = [at for at, one in enumerate(texts) if reference.search(one)]
        assert Pattern(regex, "regex", False).rows(texts) == expected, (regex, texts)
        expected = [at for at, one in enumerate(texts) if text[1:].encode() in one]
        assert Pattern(text[1:], "text", False).rows(texts) == expected


@pytest.mark.parametrize("seed", range(3))
def test_lines_that_are_only_counted_give_the_same_rows_and_bytes(seed):
    rng = random.Random(seed)
    for _ in range(200):
        letters = rng.choice([b"ab", b"aab\xff\xc3\xa9", b"abcdefgh"])
        texts = [bytes(rng.choices(letters, k=rng.randrange(150))) for _ in range(rng.choice([1, 5, 80]))]
        text = rng.choice(texts)[rng.randrange(3) :][: rng.choice([1, 2, 3, 4, 5, 9, 33, 65, 130])] or b"a"
        lines = UnparsedLines(b"\n".join([*texts, b""]), len(texts))
        rows = Pattern(text.decode(errors="surrogateescape"), "text", False).rows(lines)
        assert rows == [at for at, one in enumerate(texts) if text in one]
        assert lines.pick([*rows, len(texts) - 1]) == [*(texts[row] for row in rows), texts[-1]]


@pytest.mark.parametrize("seed", range(3))
def test_text_in_any_letter_case_equals_comparing_lower_case(seed):
    rng = random.Random(seed)
    for _ in range(200):
        letters = rng.choice(["aAbB[{", "aAkK\N{KELVIN SIGN}é"])
        texts = ["".join(rng.choices(letters, k=rng.randrange(90))) for _ in range(rng.choice([1, 40]))]
        text = "".join(rng.choices(letters[:4], k=rng.randint(1, 4)))
        rows = Pattern(text, "text", True).rows([one.encode() for one in texts])
        assert rows == [at for at, one in enumerate(texts) if text.lower() in one.lower()]


def test_all_conditions_must_hold_and_case_can_be_ignored(tmp_path):
    lines = [
        '{"a":1,"s":"ÉTÉ"}',
        '{"a":2,"s":"été"}',
        '{"a":2,"s":"x"}',
        '{"a":2,"s":"été"',
        '{"a":3,"s":"Été"}',
    ]
    path, problems = write_lines(tmp_path / "a.jsonl", [line.encode() for line in lines]), []
    assert [match.n for match in find(path, text="été")] == [2, 4]
    found = find(
        path, text="été", regex=":[23]", where=".a > 0", ignore_case=True, on_problem=problems.append
    )
    assert [match.n for match in found] == [2, 5]
    assert [problem.line for problem in problems] == [4]


@pytest.mark.parametrize(("context", "limit"), [(0, 2), (1, None), (3, 2), (7, None), (2, 0)])
def test_context_and_limit_reach_across_blocks(tmp_path, context, limit):
    hits = [0, 5, 6, 21, 38]
    lines = [b'{"hit":%d,"pad":"%b"}' % (n in hits, b"x" * 70_000) for n in range(40)]
    found = find(write_lines(tmp_path / "a.jsonl", lines), text='"hit":1', context=context, limit=limit)
    near = [n for n in range(40) if any(abs(n - hit) <= context for hit in hits[:limit])]
    assert [(match.n - 1, match.is_context) for match in found] == [(n, n not in hits[:limit]) for n in near]


def test_the_slice_applies_and_numbers_still_count_from_the_start(tmp_path):
    job = Job(path=write_lines(tmp_path / "a.jsonl", records(30)), skip=10, limit=10, where="false")
    assert [match.n for match in find(job, text="5")] == [16]


def test_a_pattern_that_would_backtrack_for_ever_just_ends(tmp_path):
    path = write_lines(tmp_path / "a.txt", [b"a" * 5000 + b"!"])
    assert list(find(path, regex="^(a+)+$")) == []


@pytest.mark.parametrize("conditions", [{}, {"text": ""}, {"regex": "a(?=b)"}, {"where": ".a |"}])
def test_a_wrong_query_is_a_job_error(tmp_path, conditions):
    with pytest.raises(JobError):
        list(find(write_lines(tmp_path / "a.jsonl", records(1)), **conditions))


def test_a_file_that_cannot_be_searched_is_never_passed_in_silence(tmp_path):
    write_lines(tmp_path / "b.jsonl", records(2))
    (tmp_path / "a.jsonl.gz").write_bytes(b"\x1f\x8b\x08" + bytes(9))
    found = find(tmp_path, text="1")
    assert next(found).line == 2
    with pytest.raises(ReplayError, match=r"a\.jsonl\.gz"):
        next(found)
