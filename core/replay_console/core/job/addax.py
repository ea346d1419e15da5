"""Turns an Addax job with a `txtfilereader` into one of ours."""

import os
import re
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct

from replay_console.core.errors import JobError
from replay_console.core.job.addax_settings import AddaxColumn, AddaxSettings, Compression, cell_type
from replay_console.core.job.java_dates import strptime_format
from replay_console.core.job.model import Job

_OTHER_NAMES = {"": None, "none": None, "gz": "gzip", "bz2": "bzip2"}  # of compressions

_MOST_WORKERS = 16  # channels are threads in Addax, so jobs ask for more of them than processes would repay

T = TypeVar("T")
Natural = Annotated[int, Meta(ge=0)]


class _Column(Struct):
    type: str = "string"
    value: Any = None
    index: Natural | None = None
    name: str | None = None
    format: str | None = None


class _Reading(Struct, rename="camel"):
    path: str | list[str]
    column: str | list[str | _Column] | None = None
    field_delimiter: str = ","
    encoding: str | None = None
    compress: str | None = None
    skip_header: bool = False
    null_format: str | None = r"\N"


class _Printing(Struct, rename="camel"):
    print: bool = True
    path: str = ""
    file_name: str = ""


class _Plugin(Struct):
    name: str
    parameter: dict[str, Any] = {}


class _Content(Struct):
    reader: _Plugin
    writer: _Plugin | None = None


class _ErrorLimit(Struct):
    record: int | None = None
    percentage: Annotated[float, Meta(ge=0, le=1)] | None = None


class _Speed(Struct):
    channel: int = 1


class _Setting(Struct, rename="camel"):
    speed: _Speed | None = None
    error_limit: _ErrorLimit | None = None


class _Job(Struct):
    content: _Content | Annotated[list[_Content], Meta(min_length=1, max_length=1)]
    setting: _Setting | None = None


def is_addax(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("job"), dict)


def from_addax(document: dict[str, Any]) -> Job:
    """Raises JobError."""
    job = _converted(document["job"], _Job, "job")
    content = job.content[0] if isinstance(job.content, list) else job.content
    if content.reader.name.lower() != "txtfilereader":
        raise JobError(f"the reader is {content.reader.name!r}, and only a txtfilereader can be played")
    reading = _converted(content.reader.parameter, _Reading, "reader.parameter")
    columns = _columns(reading.column)
    names_columns = any(column.index is None and column.value is None for column in columns)
    setting = job.setting or _Setting()
    errors = setting.error_limit or _ErrorLimit()
    writer = content.writer
    prints = writer is not None and writer.name.lower() == "streamwriter"
    return Job(
        path=reading.path,
        format="csv",
        encoding=_encoding(reading.encoding),
        delimiter=reading.field_delimiter,
        no_header=not (reading.skip_header or names_columns),
        null=reading.null_format,
        workers=max(1, min((setting.speed or _Speed()).channel, _MOST_WORKERS)),
        max_errors=None if errors.record is None or errors.record < 0 else errors.record,
        max_error_share=errors.percentage,
        addax=AddaxSettings(
            columns=columns,
            compress=_compression(reading.compress or ""),
            writer=None if prints or writer is None else writer.name,
        ),
        **(_printing(writer) if writer and prints else {}),
    )


def _converted(value: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)  # Addax takes "2" for 2, and "true" for true
    except msgspec.ValidationError as error:
        cause, _, below = str(error).partition(" - at `$")
        raise JobError(f"{place}{below.rstrip('`')}: {cause}") from None


def _columns(entries: str | list[str | _Column] | None) -> list[AddaxColumn]:
    if entries in (None, "*", ["*"]):
        return []
    return [_column(entry, f"column[{number}]") for number, entry in enumerate(entries or ())]


def _column(entry: str | _Column, place: str) -> AddaxColumn:
    if isinstance(entry, str):
        raise JobError(f'{place}: write ["*"] alone, or an object with a type and an index, name or value')
    if entry.value is None and entry.index is None and entry.name is None:
        raise JobError(f"{place} needs an index, a name or a value")
    if entry.value is not None and entry.index is not None:
        raise JobError(f"{place} has both an index and a value; keep one")
    kind = cell_type(entry.type, place)
    date_format = entry.format if kind == "date" and entry.format else None
    if date_format:
        strptime_format(date_format)
    is_text = entry.value is None or isinstance(entry.value, str)
    value = entry.value if is_text else msgspec.json.encode(entry.value).decode()
    return AddaxColumn(type=kind, value=value, index=entry.index, name=entry.name, format=date_format)


def _encoding(name: str | None) -> str | None:
    return None if name is None or re.fullmatch(r"\s*|utf-?8", name, re.IGNORECASE) else name


def _compression(name: str) -> Any:
    compression = _OTHER_NAMES.get(plain := name.strip().lower(), plain)
    if compression not in (None, *get_args(Compression)):
        raise JobError(f"compress: {name!r} is not one of {', '.join(get_args(Compression))}")
    return compression


def _printing(writer: _Plugin) -> dict[str, Any]:
    printing = _converted(writer.parameter, _Printing, "writer.parameter")
    if printing.path and printing.file_name:
        return {"out": os.path.join(printing.path, printing.file_name), "out_format": "tabbed"}
    return {"out": "-" if printing.print else os.devnull, "out_format": "tabbed"}
