"""--only: keeps the records that have one of some subjects."""

from itertools import compress

from msgspec.structs import replace

from replay_console.core.errors import JobError
from replay_console.core.nats.subjects import any_of, check_pattern
from replay_console.core.readers.base import Records

_COLUMNS = ("payloads", "lines", "plain", "times", "subjects", "headers")


class SubjectFilter:
    def __init__(self, patterns: list[str]) -> None:
        """Raises JobError."""
        for pattern in patterns:
            check_pattern(pattern, "only")
        self._matches = any_of(patterns).fullmatch

    def apply(self, records: Records) -> Records:
        """A record that cannot be read has no subject. It is kept, since it may have been a wanted one."""
        if records.subjects is None:
            if len(records.payloads) > len(records.errors):
                raise JobError("--only chooses subjects of a stream or a capture; use --where", "only")
            return records
        unwanted = {subject for subject in set(records.subjects) if subject and not self._matches(subject)}
        if not unwanted:
            return records
        keeps = [subject not in unwanted for subject in records.subjects]
        rows = enumerate(compress(range(len(keeps)), keeps))
        errors = {new: records.errors[old] for new, old in rows if old in records.errors}
        columns = {name: getattr(records, name) for name in _COLUMNS}
        kept = {name: list(compress(column, keeps)) for name, column in columns.items() if column is not None}
        return replace(records, errors=errors, **kept)
