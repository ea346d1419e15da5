"""What a subject may be, and which subjects a pattern matches."""

import re
from collections.abc import Collection, Iterable, Sequence

from replay_console.core.errors import JobError

WILDCARDS = {"*": r"([^.]+)", ">": r"(.+)"}
_MANY = 100
_LONGEST = 4000  # a server closes the connection on a control line of over 4,096 bytes


def fault_of(subject: str, *, wildcards: bool = False) -> str | None:
    """Why the text is not a valid subject, or None if it is one."""
    tokens = subject.split(".")
    if not all(tokens):
        return "it has an empty token"
    if " " in subject or not subject.isprintable():
        return "it holds a space or a control character"
    if not wildcards and not WILDCARDS.keys().isdisjoint(tokens):
        return "wildcards are for subscribing"
    if ">" in tokens[:-1]:
        return "> can only come last"
    return f"it is over {_LONGEST:,} bytes long" if len(subject.encode()) > _LONGEST else None


def widest(patterns: Iterable[str]) -> list[str]:
    """The patterns that no other one covers. A stream refuses subjects that overlap."""
    distinct = sorted(set(patterns))
    wild = {one: matcher(one) for one in distinct if not WILDCARDS.keys().isdisjoint(one.split("."))}

    def covers(wide: str, narrow: str) -> bool:
        return wide != narrow and bool(wild[wide].fullmatch(narrow)) and (">" in wide or ">" not in narrow)

    return [one for one in distinct if not any(covers(wide, one) for wide in wild)]


def few(subjects: Collection[str]) -> list[str]:
    """Patterns that cover the subjects. When there are many, `a.>` stands for all that begin with `a`."""
    return (
        widest(re.sub(r"\..*", ".>", one) for one in subjects) if len(subjects) > _MANY else widest(subjects)
    )


def matcher(pattern: str) -> re.Pattern[str]:
    """Fully matches the subjects that a subscription takes, with a group for each wildcard."""
    return re.compile(r"\.".join(WILDCARDS.get(token, re.escape(token)) for token in pattern.split(".")))


def any_of(patterns: Iterable[str]) -> re.Pattern[bytes]:
    """Fully matches the subjects that at least one of the patterns takes."""
    return re.compile("|".join(matcher(pattern).pattern for pattern in patterns).encode())


def intersection(one: str, other: str) -> str | None:
    """The pattern for the subjects that both take, or None if there are none."""
    ours, theirs = one.split("."), other.split(".")
    shared: list[str] = []
    for at, (our, their) in enumerate(zip(ours, theirs, strict=False)):
        if ">" in (our, their):
            return ".".join(shared + (theirs if our == ">" else ours)[at:])
        if our != their and "*" not in (our, their):
            return None
        shared.append(their if our == "*" else our)
    return ".".join(shared) if len(ours) == len(theirs) else None


def intersections(ones: Iterable[str], others: Sequence[str]) -> list[str]:
    return widest(shared for one in ones for other in others if (shared := intersection(one, other)))


def check_pattern(pattern: str, field: str) -> None:
    """Raises JobError unless one can subscribe to it."""
    if fault_of(pattern, wildcards=True):
        raise JobError(f"{pattern!r} is not a subject; write it like orders.new, orders.* or orders.>", field)
