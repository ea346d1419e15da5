"""What an Addax job says that our own options cannot."""

from typing import Literal, get_args

from msgspec import Struct

from replay_console.core.errors import JobError

CellType = Literal["string", "long", "double", "bool", "date"]
Compression = Literal["gzip", "bzip2", "zip", "xz", "zstd"]


class AddaxColumn(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One value of each record: a constant, else the cell at `index`, else the one below `name`."""

    type: CellType = "string"
    value: str | None = None
    index: int | None = None
    name: str | None = None
    format: str | None = None  # of a date, in Java's letters


class AddaxSettings(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    columns: list[AddaxColumn] = []  # none means every cell, as a string
    compress: Compression | None = None
    writer: str | None = None  # one that we cannot stand in for, so the user must name a destination


def cell_type(name: str, place: str) -> CellType:
    """Raises JobError."""
    kinds: tuple[CellType, ...] = get_args(CellType)
    for kind in kinds:
        if kind == name.strip().lower().replace("boolean", "bool"):
            return kind
    raise JobError(f"{place}: the type {name!r} is not one of {', '.join(kinds)}", "types")
