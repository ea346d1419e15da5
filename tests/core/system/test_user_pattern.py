import pytest

from replay_console.core import Job, play
from replay_console.core.system.user_pattern import UserPattern, _longest_safe_text
from tests.support.archives import write_lines


@pytest.mark.parametrize(
    "pattern", ["(a+)+b", "(a|a)*b", "(a?){40}b", "(?x)(a+) +b", "a?" * 30 + "b", ".*" * 9]
)
def test_a_pattern_that_can_take_very_long_is_not_run_in_this_process(pattern):
    assert _longest_safe_text(UserPattern(pattern, "record_start").compiled) < 40


@pytest.mark.parametrize("pattern", [r"^\d{4}-\d\d", r"^(\S+ \S+)", r"\[(.*?)\]"])
def test_everyday_patterns_need_no_helper(pattern):
    assert _longest_safe_text(UserPattern(pattern, "record_start").compiled) > 1000


def test_patterns_give_the_same_records_from_a_helper(tmp_path):
    lines = [b"2026-01-15T02:10:00Z a 2026-01-15T02:10:00Z", b" more", b"2026-01-15T02:10:01Z b"]
    patterns = {"record_start": r"^(?:\d)+-", "timestamp_pattern": r"^((?:\S)+)"}
    job, got = Job(path=write_lines(tmp_path / "a.txt", lines), interval="0", retime=True, **patterns), []
    play(job, output=lambda message: got.append(message.data))
    assert [data.partition(b" ")[2] for data in got] == [b"a 2026-01-15T02:10:00Z\n more", b"b"]
    assert not any(data.startswith(b"2026-01-15T02:10:0") for data in got)
