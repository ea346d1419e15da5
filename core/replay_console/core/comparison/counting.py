"""Counts what differs between two sides, and describes the first differences of each kind."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing

import numpy as np

from replay_console.core.batch import Batch
from replay_console.core.comparison.matching import Matching
from replay_console.core.comparison.pairing import NONE, unpaired
from replay_console.core.comparison.report import Comparison, Difference, Kind, Place
from replay_console.core.comparison.rules import Rules
from replay_console.core.comparison.stored import MessageFile
from replay_console.core.system.storing import encodable


def count_differences(
    expected_batches: Iterable[Batch],
    actual_batches: Iterable[Batch],
    rules: Rules,
    unordered: bool,
    described: int,
    most_examined: int | None,
) -> Comparison:
    """The fields that differ are counted in the first `most_examined` changed messages."""
    with (
        closing(MessageFile(expected_batches, rules.byte_digests)) as expected,
        closing(MessageFile(actual_batches, rules.byte_digests)) as actual,
    ):
        matching = Matching(expected, actual, rules, unordered)
        pairing = matching.pairing

        def describe(kind: Kind, row: int) -> Difference:
            one = None if kind == "extra" else expected[row]
            other = None if kind == "missing" else actual[row if one is None else pairing[row]]
            key = rules.keys(one or other or Batch())[0].decode()
            original = matching.original_of(row) if kind == "extra" else None
            return Difference(
                kind,
                key=f"{rules.key.name}={key}" if rules.key and key else None,
                expected=_place(one) if one else None,
                actual=_place(other) if other else None,
                fields=rules.differences(one, other) if one and other else [],
                repeats=None if original is None else _place(actual[original]),
            )

        found = Comparison()
        kinds: dict[Kind, np.ndarray] = {
            "changed": matching.changed,
            "missing": pairing == NONE,
            "extra": unpaired(pairing, len(actual)),
            "reordered": matching.reordered,
        }
        for kind, is_of_kind in kinds.items():
            rows = np.flatnonzero(is_of_kind)
            setattr(found, kind, len(rows))
            found.differences += (describe(kind, row) for row in rows[:described].tolist())
        found.same = len(expected) - found.changed - found.missing - found.reordered
        examined = np.flatnonzero(matching.changed)[:most_examined]
        fields = (rules.differences(expected[row], actual[pairing[row]]) for row in examined)
        found.fields = dict(Counter(one.field for each in fields for one in each if one.field).most_common())
        found.examined = len(examined)
        return found


def _place(message: Batch) -> Place:
    subject = message.subjects[0] if message.subjects else None
    return Place(
        n=message.number(0) + 1,
        file=encodable(message.origins[0].name),
        line=message.lines[0],
        subject=subject.decode(errors="backslashreplace") if subject else None,
        fields=message.fields[0].decode(errors="replace") if message.fields else None,
        record=message.payloads[0].decode(errors="backslashreplace"),
    )
