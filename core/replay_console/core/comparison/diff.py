"""Compares two archives, captures or streams. docs/comparing.md describes the result."""

import os
from collections.abc import Sequence
from contextlib import closing
from itertools import chain

from replay_console.core.batch import Batch
from replay_console.core.comparison.report import Comparison
from replay_console.core.comparison.rules import Rules
from replay_console.core.comparison.side import Side
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets

Compared = Job | str | os.PathLike[str]

_MOST_EXAMINED = 10_000  # changed messages in which the fields that differ are counted


def diff(
    expected: Compared,
    actual: Compared,
    *,
    key: str | None = None,
    unordered: bool = False,
    ignore: str | Sequence[str] = (),
    noise: Compared | None = None,
    header: str | Sequence[str] = (),
    described: int = 5,
    secrets: Secrets | None = None,
) -> Comparison:
    """Each side is a path, or a job that says how to read it. Raises JobError or DestinationError.

    The first `described` differences of each kind are described, and all are counted.
    """
    ignored = _names(ignore)

    def compare(second: Compared, most_examined: int | None) -> Comparison:
        with closing(Side(expected, secrets)) as one, closing(Side(second, secrets)) as other:
            for name in one.unfit.keys() & other.unfit.keys():
                raise one.unfit[name]
            has_subjects = one.peek().subjects is not None and other.peek().subjects is not None
            rules = Rules(key=key, ignore=ignored, headers=_names(header), has_subjects=has_subjects)
            found = _compare(one, other, rules, unordered, described, most_examined)
        found.ignored = ignored
        return found

    if noise is not None:
        if unordered and key is None:
            raise JobError(
                "--noise with --unordered needs --key, to tell which messages belong together", "noise"
            )
        noisy = compare(noise, None)
        if noisy.missing or noisy.extra or noisy.unreadable:
            raise JobError(
                f"--noise must hold the expected messages, with only their fields changed. {noisy}", "noise"
            )
        ignored += noisy.fields
    return compare(actual, _MOST_EXAMINED)


def _names(names: str | Sequence[str]) -> list[str]:
    listed = names.split(",") if isinstance(names, str) else names
    return [name.strip() for name in listed if name.strip()]


def _compare(
    one: Side, other: Side, rules: Rules, unordered: bool, described: int, most_examined: int | None
) -> Comparison:
    first = one.peek() or other.peek()
    if rules.key is not None and first and not any(rules.keys(first)):
        raise JobError(f"--key {rules.key.name}: none of the first messages has that field", "key")
    same, last, other_last = _skip_equal_start(one, other, rules)
    found = Comparison(same=len(last))
    if one.peek() or other.peek():
        from replay_console.core.comparison.counting import count_differences  # numpy is slow to load

        rest = chain([last], one.rest()), chain([other_last], other.rest())
        found = count_differences(*rest, rules, unordered, described, most_examined)
    found.same += same
    found.unreadable = one.unreadable + other.unreadable
    found.problems, found.notes = one.problems + other.problems, one.notes + other.notes
    found.exit_code = 0 if found.agrees else 1
    return found


def _skip_equal_start(one: Side, other: Side, rules: Rules) -> tuple[int, Batch, Batch]:
    """How many were skipped, and each side's last equal messages, which are not in that count.

    Those are compared again with what follows, so that a duplicate of one is recognised.
    """
    count, last, other_last = 0, Batch(), Batch()
    while rows := min(len(one.peek()), len(other.peek())):
        ahead, other_ahead = one.peek()[:rows], other.peek()[:rows]
        if not rules.are_equal(ahead, other_ahead):
            break
        count, last, other_last = count + len(last), ahead, other_ahead
        one.skip(rows)
        other.skip(rows)
    return count, last, other_last
