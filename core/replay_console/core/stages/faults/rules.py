"""Reads --fault, and decides which records get which fault, from the seed and their numbers alone."""

import math
import re
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.system.units import parse_duration

# The bits of Batch.faults. Of a duplicated message, only the second copy has DUPLICATE.
DROP, DUPLICATE, REORDER, DELAY, CORRUPT = 1, 2, 4, 8, 16
KINDS = {"drop": DROP, "duplicate": DUPLICATE, "reorder": REORDER, "delay": DELAY, "corrupt": CORRUPT}

_USUAL_AMOUNTS = {"reorder": "10", "delay": "100ms"}
_MOST_PLACES = 1000
_BLOCK = 2048  # records that share one stream of random numbers; changing it changes every seed's faults


class Rule(NamedTuple):
    kind: str
    share: float
    amount: int  # places for reorder, nanoseconds for delay

    def hits(self, seed: int, pass_index: int, first: int, last: int) -> Iterator[tuple[int, float]]:
        """The numbers from `first` to `last` that get this fault, each with a random number below 1."""
        if not self.share:
            return
        scale = 0 if self.share == 1 else 1 / math.log1p(-self.share)
        for block in range(first // _BLOCK, last // _BLOCK + 1):
            draw = Random(f"{seed} {self.kind} {pass_index} {block}").random
            number, stop = block * _BLOCK - 1, min((block + 1) * _BLOCK, last + 1)
            # Drawing the distance to the next hit is faster than drawing for every record.
            while (number := number + 1 + int(math.log(1 - draw()) * scale)) < stop:
                extra = draw()
                if number >= first:
                    yield number, extra

    def moves(self, seed: int, pass_index: int, first: int, last: int) -> Iterator[tuple[int, int]]:
        """For reorder: each moved record's number, and that of the record that it goes behind.

        No record is moved across the end of a stretch, so that only so many are ever held back.
        """
        stretch = max(1024, 16 * self.amount)
        for number, extra in self.hits(seed, pass_index, first, last):
            places = self.amount - int(extra * (self.amount // 2 + self.amount % 2))
            if room := stretch - 1 - number % stretch:
                yield number, number + min(places, room)


def rules_of(job: Job) -> dict[str, Rule]:
    """By kind. Raises JobError."""
    rules: dict[str, Rule] = {}
    for text in job.fault:
        try:
            rule = _rule(text)
        except JobError as error:
            raise JobError(f"--fault {text}: {error}", "fault") from None
        if rules.setdefault(rule.kind, rule) is not rule:
            raise JobError(f"--fault {rule.kind} is given twice", "fault")
    return rules


def kinds_in(bits: int) -> list[str]:
    """A dropped record has no other fault."""
    return ["drop"] if bits & DROP else [kind for kind, bit in KINDS.items() if bits & bit]


def faults_of(job: Job, records: Iterable[int]) -> list[list[str]]:
    """The kinds of fault of each record in the first pass. Records count from 1. The job needs a seed."""
    rules, seed = rules_of(job).values(), job.seed

    def bits(number: int) -> int:
        if seed is None:
            return 0
        found = (
            rule
            for rule in rules
            if any((rule.moves if rule.kind == "reorder" else rule.hits)(seed, 0, number, number))
        )
        return sum(KINDS[rule.kind] for rule in found)

    return [kinds_in(bits(record - 1)) for record in records]


def _rule(text: str) -> Rule:
    kind, _, rest = (part.strip() for part in text.lower().partition("="))
    share, has_amount, amount = (part.strip() for part in rest.partition(":"))
    if kind not in KINDS:
        raise JobError(f"{kind!r} is not one of {', '.join(KINDS)}")
    if not re.fullmatch(r"([0-9]+\.?[0-9]{0,12}|\.[0-9]{1,12}) ?%|0?\.[0-9]{1,12}|0", share):
        raise JobError(f"give a share of the records, as in {kind}=5%")
    if (fraction := float(share.rstrip("%")) / (100 if "%" in share else 1)) > 1:
        raise JobError("a share cannot be over 100%")
    if has_amount and kind not in _USUAL_AMOUNTS:
        raise JobError("only reorder and delay take an amount")
    amount = amount if has_amount else _USUAL_AMOUNTS.get(kind, "0")
    if kind == "reorder":
        if not (re.fullmatch("[0-9]{1,4}", amount) and 1 <= int(amount) <= _MOST_PLACES):
            raise JobError(f"the amount is a number of places, from 1 to {_MOST_PLACES:,}")
        return Rule(kind, fraction, int(amount))
    return Rule(kind, fraction, parse_duration(amount))
