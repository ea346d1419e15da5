"""Parquet: each row is a JSON object, which Arrow writes."""

import io
from collections.abc import Iterator
from itertools import repeat
from typing import IO, Any

from replay_console.core.cursor import Mark
from replay_console.core.job.model import Job
from replay_console.core.readers.base import TEXT_OPTIONS, Records, SeekingReader
from replay_console.core.readers.binary.parquet_checksums import check_pages
from replay_console.core.readers.binary.parquet_footer import FileMetadata, rows_in
from replay_console.core.readers.binary.parquet_values import BAD_TIME, with_values_spelled
from replay_console.core.readers.binary.rows import damage_reported, numbered_rows
from replay_console.core.system.extras import require_extra

_BATCH_ROWS = 2048
_BLOCK_BYTES = 256 * 1024


class ParquetReader(SeekingReader):
    """A mark's offset counts rows. Within its row group, the earlier rows are decoded and dropped."""

    extensions = (".parquet", ".parq", ".pq")

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("select", *TEXT_OPTIONS, reading="Parquet")
        require_extra("parquet", "arro3.io", "Parquet", "format")

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return head.startswith(b"PAR1")

    def read_file(self, file: IO[bytes], start: Mark) -> Iterator[Records]:
        from arro3.io import write_ndjson

        done, step = start.offset, 16
        with damage_reported("Parquet"):
            footer = FileMetadata(file)
            total = sum(map(rows_in, footer.row_groups)) or 1
            for batch in _batches(file, footer, done):
                if batch is None:
                    yield Records(share_read=done / total)
                while batch is not None and batch.num_rows:
                    count, written = min(step, batch.num_rows), io.BytesIO()
                    write_ndjson(batch.slice(0, count), written, explicit_nulls=True)
                    text = with_values_spelled(written.getvalue(), footer.raw_kinds)
                    yield self._records(text, range(done + 1, done + count + 1), total)
                    batch, done = batch.slice(count), done + count
                    step = max(_BLOCK_BYTES * count // len(text), 1)

    def _records(self, text: bytes, lines: range, total: int) -> Records:
        payloads = list(map(bytes.removesuffix, io.BytesIO(text), repeat(b"\n")))
        end = Mark(lines[-1], lines.stop)
        records = numbered_rows(payloads, lines, end, end.offset / total, self.max_record_size)
        if text.rfind(BAD_TIME) >= 0:
            bad = [row for row, payload in enumerate(payloads) if BAD_TIME in payload]
            records.errors |= dict.fromkeys(bad, "it holds a time that is outside the calendar")
        return records


def _batches(file: IO[bytes], footer: FileMetadata, first: int) -> Iterator[Any]:
    """Arrow's batches from the row `first` on, and None while it works. Each row group is checked first."""
    from arro3.io import read_parquet

    passed = 0
    for group in footer.row_groups:
        end = passed + rows_in(group)
        if end > max(first, passed):
            yield from check_pages(file, group)
            for batch in read_parquet(footer.file_of(group), batch_size=_BATCH_ROWS):
                yield batch.slice(max(first - passed, 0)) if passed + batch.num_rows > first else None
                passed += batch.num_rows
            if passed != end:
                raise ValueError(f"a row group ends with row {passed:,}, and should with row {end:,}")
        passed = end
