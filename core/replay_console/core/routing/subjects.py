"""Subjects from a template, and a capture's own subjects with the rules that rename them."""

from collections.abc import Sequence
from functools import lru_cache

from replay_console.core.errors import JobError
from replay_console.core.job.model import DEFAULT_SUBJECT
from replay_console.core.nats.subjects import WILDCARDS, fault_of, intersection, matcher
from replay_console.core.routing.template import Escaping, Template

_ESCAPING = Escaping(unsafe=r"[%.*>$ ]", empty=b"%", separator=".")
_SERVER_COMMANDS = ("$JS.", "$SYS.")
_CACHED_SUBJECTS = 4096


class SubjectTemplate(Template):
    def __init__(self, text: str, field: str) -> None:
        super().__init__(text, _ESCAPING, field)
        if fault := fault_of("x".join(self.literals)):
            raise JobError(f"{text!r} is not a subject: {fault}", field)
        tokens = "\0".join(self.literals).split(".")
        self.covering = ".".join("*" if "\0" in token else token for token in tokens)


class OwnSubjects:
    """The subjects that records bring with them. The first rule that matches renames one."""

    def __init__(self, rules: list[str]) -> None:
        """Raises JobError."""
        self._rules = list(map(_Rule, rules))
        self._resolve = lru_cache(_CACHED_SUBJECTS)(self._resolved)

    def render(self, subjects: Sequence[bytes | None]) -> tuple[list[bytes], dict[int, str]]:
        """A subject for each row, and by index the rows that cannot be published."""
        resolved = {subject: self._resolve(subject) for subject in set(subjects)}
        names = {subject: name for subject, (name, _) in resolved.items()}
        faults = {subject: fault for subject, (_, fault) in resolved.items() if fault}
        errors = {at: faults[one] for at, one in enumerate(subjects) if one in faults} if faults else {}
        return list(map(names.__getitem__, subjects)), errors

    def renamed(self, patterns: list[str]) -> list[str]:
        """Patterns that cover what the rules make of the subjects of `patterns`."""
        if not self._rules:
            return patterns
        renamed = []
        for pattern in patterns:
            for rule in self._rules:
                if (shared := intersection(pattern, rule.source)) and (target := rule.apply(shared)):
                    renamed.append(target)
                if shared == pattern:  # no later rule gets any of them
                    break
        return renamed

    def has_rule_for(self, subject: bytes) -> bool:
        return any(rule.apply(subject.decode(errors="surrogateescape")) for rule in self._rules)

    def _resolved(self, subject: bytes | None) -> tuple[bytes, str | None]:
        if subject is None:
            return DEFAULT_SUBJECT.encode(), None
        name = subject.decode(errors="surrogateescape")
        renamed = (rule.apply(name) for rule in self._rules)
        if (target := next(filter(None, renamed), None if self._rules else name)) is None:
            return b"", f"no --remap rule matches {name[:100]!r}; a last rule '>=>' keeps such subjects"
        name = target
        fault = fault_of(name)
        if name.startswith(_SERVER_COMMANDS):
            fault = "the server would run it as a command; --remap can rename it"
        return (b"", f"cannot publish to {name[:100]!r}: {fault}") if fault else (name.encode(), None)


class _Rule:
    def __init__(self, text: str) -> None:
        source, has_both, target = (side.strip() for side in text.partition("="))
        if not has_both:
            raise JobError(f"{text!r} is not FROM=TO, as in 'orders.>=staging.orders.>'", "remap")
        for side in (source, target):
            if fault := fault_of(side, wildcards=True):
                raise JobError(f"--remap {text}: {side!r} is not a subject: {fault}", "remap")
        unused = list(enumerate(token for token in source.split(".") if token in WILDCARDS))
        pieces = []
        for token in target.split("."):
            if token not in WILDCARDS:
                pieces.append(token.replace("{", "{{").replace("}", "}}"))
            elif group := next((group for group in unused if group[1] == token), None):
                unused.remove(group)
                pieces.append(f"{{{group[0]}}}")
            else:
                raise JobError(f"--remap {text}: each {token} on the right needs one on the left", "remap")
        self.source, self._pattern, self._target = source, matcher(source), ".".join(pieces)

    def apply(self, subject: str) -> str | None:
        match = self._pattern.fullmatch(subject)
        return self._target.format(*match.groups()) if match else None
