"""Works out, from a job and a file's header, which values a record has and what they are called."""

import difflib
from collections.abc import Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from replay_console.core.errors import JobError
from replay_console.core.job.addax_settings import AddaxColumn, CellType, cell_type
from replay_console.core.job.model import Job
from replay_console.core.readers.table.cell_dates import Dates
from replay_console.core.readers.table.cell_types import Typed


class Column(Struct, frozen=True):
    label: str  # for messages
    typed: Typed
    index: int | None = None
    constant: str | None = None


class Columns(Struct, frozen=True, kw_only=True):
    """How the rows of one file become records."""

    keys: tuple[str, ...] | None  # None makes arrays
    null: str | None
    typed: tuple[Column, ...] = ()  # converted where they stand
    picked: tuple[Column, ...] = ()  # if there are any, the record is these alone
    unnamed: tuple[str, ...] = ()  # keys of the last columns that have no name; left out where empty
    as_addax: bool = False  # rows keep their own width, and only empty lines are dropped


class ColumnPlanner:
    def __init__(self, job: Job) -> None:
        """Raises JobError."""
        self._job = job
        self._types = _parse_types(job.types or "")
        is_printed = job.addax is not None and job.out_format == "tabbed"
        self._dates = Dates(job.timezone, job.timestamp_format, printed=is_printed)
        if self._types and job.addax is not None and job.addax.columns:
            raise JobError("this Addax job types its own columns, so --types has no place in it", "types")

    def columns(self, header: Sequence[str] | None) -> Columns:
        """Raises JobError for a column that the file lacks."""
        job = self._job
        keys = None if header is None else distinct_keys(header)
        columns = Columns(keys=keys, null=job.null, as_addax=job.addax is not None)
        if job.addax is not None and job.addax.columns:
            picked = tuple(self._picked(column, keys) for column in job.addax.columns)
            names = [_name(*pair, keys or ()) for pair in zip(job.addax.columns, picked, strict=True)]
            return replace(columns, picked=picked, keys=keys and distinct_keys(names))
        if header and keys and not columns.as_addax:
            last_named = max((at for at, name in enumerate(header) if name.strip()), default=0)
            columns = replace(columns, unnamed=keys[last_named + 1 :])
        typed = {_index(name, keys): Column(name, Typed(kind, self._dates)) for name, kind in self._types}
        return replace(columns, typed=tuple(replace(typed[index], index=index) for index in typed))

    def _picked(self, column: AddaxColumn, keys: Sequence[str] | None) -> Column:
        typed = Typed(column.type, replace(self._dates, java_format=column.format), lenient=False)
        if column.value is not None:
            return Column(column.name or "constant", typed, constant=column.value)
        index = _index(column.name or "", keys) if column.index is None else column.index
        return Column(column.name or str(index), typed, index)


def distinct_keys(names: Sequence[str]) -> tuple[str, ...]:
    """An empty name becomes `column_3`, and a repeat `name_2`, unless another column is called that."""
    names = [name.strip() for name in names]
    taken, seen = set(names), set()
    suffixes: dict[str, count[int]] = {}
    keys = []
    for number, name in enumerate(names, 1):
        key = stem = name or f"column_{number}"
        if key in seen or not name:
            while key in taken:
                key = f"{stem}_{next(suffixes.setdefault(stem, count(2)))}"
        taken.add(key)
        seen.add(key)
        keys.append(key)
    return tuple(keys)


def _name(asked: AddaxColumn, column: Column, keys: Sequence[str]) -> str:
    return keys[column.index] if column.index is not None and column.index < len(keys) else asked.name or ""


def _parse_types(text: str) -> list[tuple[str, CellType]]:
    types, name = [], ""
    for part in text.strip(", ").split(","):
        name, has_type, kind = (name + part).rpartition("=")
        if has_type:
            types.append((name.strip(), cell_type(kind, "--types")))
        name = "" if has_type else f"{kind},"  # a column's name may hold commas
    if name.strip(","):
        raise JobError(f"--types: {name[:-1]!r} has no type; write it like id=long,price=double", "types")
    return types


def _index(name: str, keys: Sequence[str] | None) -> int:
    if keys is None:
        if not name.isdecimal():
            raise JobError(f"without a header a column goes by its number, from 0, not by {name!r}", "types")
        return int(name)
    folded = [key.casefold() for key in keys]
    if name in keys:
        return keys.index(name)
    if folded.count(name.casefold()) > 1:
        both = " and ".join(repr(key) for key in keys if key.casefold() == name.casefold())
        raise JobError(f"the header has {both}; write {name!r} as one of them", "types")
    if name.casefold() in folded:
        return folded.index(name.casefold())
    nearest = difflib.get_close_matches(name, keys, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"it begins {', '.join(map(repr, keys[:8]))}"
    raise JobError(f"the header has no column {name!r}; {hint}", "types")
