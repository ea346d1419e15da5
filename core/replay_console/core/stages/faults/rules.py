"""Reads --fault."""

import re
from typing import NamedTuple

from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.system.units import parse_duration

# The bits of Batch.faults. Of a duplicated message, only the second copy has DUPLICATE.
DROP, DUPLICATE, REORDER, DELAY, CORRUPT = 1, 2, 4, 8, 16
KINDS = {"drop": DROP, "duplicate": DUPLICATE, "reorder": REORDER, "delay": DELAY, "corrupt": CORRUPT}

_USUAL_AMOUNTS = {"reorder": "10", "delay": "100ms"}
MOST_PLACES = 1000


class Rule(NamedTuple):
    kind: str
    share: float
    amount: int  # places for reorder, nanoseconds for delay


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
        if not (re.fullmatch("[0-9]{1,4}", amount) and 1 <= int(amount) <= MOST_PLACES):
            raise JobError(f"the amount is a number of places, from 1 to {MOST_PLACES:,}")
        return Rule(kind, fraction, int(amount))
    return Rule(kind, fraction, parse_duration(amount))
