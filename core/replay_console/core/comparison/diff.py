"""Compares two archives, captures or streams. docs/comparing.md describes the result."""

import os
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from typing import NamedTuple

from replay_console.core.batch import Batch
from replay_console.core.comparison.report import Comparison
from replay_console.core.comparison.rules import Rules
from replay_console.core.comparison.side import Side
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets

Compared = Job | str | os.PathLike[str]

_MOST_EXAMINED = 10_000  # changed messages in which the fields that differ are counted


class _Options(NamedTuple):
    key: str | None
    unordered: bool
    ignore: list[str]
    headers: list[str]
    described: int
    secrets: Secrets | None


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
    options = _Options(key, unordered, _names(ignore), _names(header), described, secrets)
    if noise is not None:
        options = options._replace(ignore=options.ignore + _noisy_fields(expected, noise, options))
    return _compare(expected, actual, options, _MOST_EXAMINED)


def _names(names: str | Sequence[str]) -> list[str]:
    listed = names.split(",") if isinstance(names, str) else names
    return [name.strip() for name in listed if name.strip()]


def _noisy_fields(expected: Compared, second_run: Compared, options: _Options) -> list[str]:
    if options.unordered and options.key is None:
        raise JobError(
            "--noise with --unordered needs --key, to tell which messages belong together", "noise"
        )
    found = _compare(expected, second_run, options, most_examined=None)
    if found.missing or found.extra or found.unreadable:
        raise JobError(
            f"--noise must hold the expected messages, with only their fields changed. {found}", "noise"
        )
    return list(found.fields)


def _compare(
    expected: Compared, actual: Compared, options: _Options, most_examined: int | None
) -> Comparison:
    with (
        closing(Side(_job(expected), options.secrets)) as one,
        closing(Side(_job(actual), options.secrets)) as other,
    ):
        for name in one.unfit.keys() & other.unfit.keys():
            raise one.unfit[name]
        rules = Rules(
            key=options.key,
            ignore=options.ignore,
            headers=options.headers,
            has_subjects=one.peek().subjects is not None and other.peek().subjects is not None,
        )
        first = one.peek() or other.peek()
        if options.key is not None and first and not any(rules.keys(first)):
            raise JobError(f"--key {options.key}: none of the first messages has that field", "key")
        same, last, other_last = _skip_equal_start(one, other, rules)
        found = Comparison(same=len(last))
        if one.peek() or other.peek():
            from replay_console.core.comparison.counting import count_differences  # numpy is slow to load

            rest = chain([last], one.rest()), chain([other_last], other.rest())
            found = count_differences(
                *rest,
                rules,
                unordered=options.unordered,
                described=options.described,
                most_examined=most_examined,
            )
    found.same += same
    found.ignored = options.ignore
    found.unreadable = one.unreadable + other.unreadable
    found.problems, found.notes = one.problems + other.problems, one.notes + other.notes
    found.exit_code = 0 if found.agrees else 1
    return found


def _job(messages: Compared) -> Job:
    return messages if isinstance(messages, Job) else Job(path=os.fspath(messages))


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
