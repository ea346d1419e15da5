"""Parquet: each row is a JSON object, which Arrow writes."""

import io
import re
from collections.abc import Iterator
from itertools import repeat
from typing import IO, Any

from replay_console.core.cursor import Mark
from replay_console.core.job.model import Job
from replay_console.core.readers.base import TEXT_OPTIONS, Records, SeekingReader
from replay_console.core.readers.binary.rows import damage_reported, json_of, numbered_rows
from replay_console.core.system.extras import require_extra

_BATCH_ROWS = 2048
_BLOCK_BYTES = 256 * 1024
_MAP_WITH_OTHER_KEYS = re.compile(r'Map\("\w*": non-null Struct\("\w*": non-null (?!\w*Utf8)')
_BAD_TIME = b'"ERROR: Cast error: Failed to convert'  # Arrow writes this in place of a time past its calendar
_NANOSECONDS_IN_1900, _NANOSECONDS_IN_2100 = -2_208_988_800 * 10**9, 4_102_444_800 * 10**9
# By the last three digits of an overflowed time: how often it overflowed, for the years 1 to 9999.
_OVERFLOWS = {-count * 2**64 % 1000: count for count in range(-4, 15)}


class ParquetReader(SeekingReader):
    """A mark's offset counts rows. Arrow's reader cannot jump, so earlier rows are decoded and dropped."""

    extensions = (".parquet", ".parq", ".pq")

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("select", *TEXT_OPTIONS, reading="Parquet")
        require_extra("parquet", "arro3.io", "Parquet", "format")

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return head.startswith(b"PAR1")

    def read_file(self, file: IO[bytes], start: Mark) -> Iterator[Records]:
        from arro3.io import read_parquet

        size, passed, step = file.seek(0, io.SEEK_END), 0, 16
        with damage_reported("Parquet"):
            batches = read_parquet(file, batch_size=_BATCH_ROWS)
            is_from_spark = any(key.startswith(b"org.apache.spark") for key in batches.schema.metadata)
            for batch in batches:
                at, share = max(start.offset - passed, 0), file.tell() / size
                if at < batch.num_rows:
                    batch = _with_right_times(batch, is_from_spark)
                while at < batch.num_rows:
                    text = _json_lines(batch.slice(at, min(step, batch.num_rows - at)))
                    payloads = list(map(bytes.removesuffix, io.BytesIO(text), repeat(b"\n")))
                    first, at = passed + at + 1, at + len(payloads)
                    lines, end = range(first, first + len(payloads)), Mark(passed + at, passed + at + 1)
                    records = numbered_rows(payloads, lines, end, share, self.max_record_size)
                    if text.rfind(_BAD_TIME) >= 0:
                        bad = [row for row, payload in enumerate(payloads) if _BAD_TIME in payload]
                        records.errors |= dict.fromkeys(bad, "it holds a time that is outside the calendar")
                    yield records
                    step = max(_BLOCK_BYTES * len(payloads) // len(text), 1)
                passed += batch.num_rows
                if passed <= start.offset:
                    yield Records(share_read=share)


def _json_lines(batch: Any) -> bytes:
    """Arrow refuses maps whose keys are not text, so columns that hold them are written here, and last."""
    from arro3.io import write_ndjson

    refused = [at for at, field in enumerate(batch.schema) if _MAP_WITH_OTHER_KEYS.search(repr(field.type))]
    written = io.BytesIO()
    others = [at for at in range(batch.num_columns) if at not in refused]
    write_ndjson(batch.select(others), written, explicit_nulls=True)
    if not refused:
        return written.getvalue()
    names = [batch.schema[at].name for at in refused]
    rows = zip(*(batch.column(at).to_pylist() for at in refused), strict=True)
    starts = [line[:-1] + b"," for line in written.getvalue().split(b"\n")] if others else repeat(b"{")
    ends = (json_of(dict(zip(names, row, strict=True)))[1:] for row in rows)
    return b"".join(b"%b%b\n" % halves for halves in zip(starts, ends, strict=False))


def _with_right_times(batch: Any, is_from_spark: bool) -> Any:
    from arro3.core import DataType

    for index, field in enumerate(batch.schema):
        if field.type == DataType.timestamp("ns"):
            column = _without_overflow(batch.column(index), is_from_spark)
            batch = batch.set_column(index, field.with_type(column.type), column)
    return batch


def _without_overflow(column: Any, is_from_spark: bool) -> Any:
    """Arrow reads the old INT96 times as 64-bit nanoseconds, which overflow for a date such as 9999-12-31.

    Their writers keep whole microseconds, so the last three digits tell how often one has overflowed.
    """
    from arro3.core import Array, DataType

    times = column.cast(DataType.int64()).to_pylist()
    odd = [time for time in times if time and time % 1000]
    if not odd or not all(time % 1000 in _OVERFLOWS for time in odd):
        return column
    if not is_from_spark and all(_NANOSECONDS_IN_1900 < time < _NANOSECONDS_IN_2100 for time in odd):
        return column
    microseconds = [time and (time + _OVERFLOWS[time % 1000] * 2**64) // 1000 for time in times]
    return Array(microseconds, DataType.int64()).cast(DataType.timestamp("us"))
