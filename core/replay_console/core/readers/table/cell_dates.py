"""Reads the cells of a `date` column, and spells them one way."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache, partial

from msgspec import Struct

from replay_console.core.errors import JobError
from replay_console.core.job.java_dates import strptime_format
from replay_console.core.stamps.layouts import Epoch
from replay_console.core.stamps.parser import StampParser
from replay_console.core.system.units import SECOND, format_time

_ISO = re.compile(r"(\d{4}-\d\d-\d\d)[T ]((?!24)\d\d:\d\d:\d\d)(\.(?:\d{3}){1,3})?(Z?)", re.ASCII)
_LEAST_EPOCH = 10**8 * SECOND  # a smaller number is more likely a year, or a spreadsheet's count of days


class Dates(Struct, frozen=True):
    zone: str = "UTC"
    format: str | None = None  # tried before the usual spellings
    java_format: str | None = None  # tried alone
    printed: bool = False  # spelled as Addax prints them, and not in RFC 3339


@lru_cache(maxsize=64)
def date_converter(dates: Dates) -> Callable[[str], str]:
    """Raises JobError. The function raises ValueError, with what is wrong with the cell."""
    formats = [strptime_format(dates.java_format)] if dates.java_format else [dates.format, None]
    parsers = {format: StampParser(format, dates.zone) for format in formats}
    return lru_cache(maxsize=4096)(partial(_convert, dates, parsers))


def _convert(dates: Dates, parsers: dict[str | None, StampParser], cell: str) -> str:
    try:
        if not (dates.printed or dates.java_format or dates.format) and (
            quick := _respelled(cell, dates.zone)
        ):
            return quick
        for format, parser in parsers.items():
            if (time := _time(parser, cell.encode(), is_named=format is not None)) is None:
                continue
            if dates.printed:
                wall = time // SECOND + parser.zone.offset_at(time // SECOND)
                return format_time(wall * SECOND).replace("T", " ").removesuffix("Z")
            return format_time(time)
    except JobError as error:
        raise ValueError(f"is not a clear date: {error}") from None
    except (ValueError, OverflowError):
        raise ValueError("is not a date") from None
    if dates.java_format:
        raise ValueError(f"is not a date like {dates.java_format}")
    raise ValueError("is not a date that we can read; give its --timestamp-format, such as %d/%m/%Y or excel")


def _respelled(cell: str, zone: str) -> str | None:
    """The commonest stamps need only a check, which is ten times as quick as reading them."""
    if not (match := _ISO.fullmatch(cell)) or not (match[4] or zone == "UTC"):
        return None
    datetime.fromisoformat(cell)
    fraction = (match[3] or "").removesuffix("000").removesuffix("000").removesuffix(".000")
    return f"{match[1]}T{match[2]}{fraction.removesuffix('.')}Z"


def _time(parser: StampParser, text: bytes, *, is_named: bool) -> int | None:
    if (found := parser.reading(text)) is None:
        return None
    time, layout = found
    if layout.period:  # it has no year, which a named format takes to be 1970
        return parser.parse(text, layout.period * SECOND // 2 - 1) if is_named else None
    return None if isinstance(layout, Epoch) and not is_named and time < _LEAST_EPOCH else time
