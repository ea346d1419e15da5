"""What the readers of Parquet, Avro and workbooks share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError, ReplayError
from replay_console.core.readers.base import Records, too_long

json_of = msgspec.json.Encoder(decimal_format="number").encode


def numbered_rows(
    payloads: list[bytes], lines: Sequence[int], end: Mark, share: float, limit: int
) -> Records:
    """A row that is over the limit fails alone."""
    errors = {}
    if max(map(len, payloads), default=0) > limit:
        errors = {at: too_long(payload, limit) for at, payload in enumerate(payloads) if len(payload) > limit}
        payloads = [b"" if at in errors else payload for at, payload in enumerate(payloads)]
    return Records(payloads=payloads, lines=lines, errors=errors, end=end, share_read=share)


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """These libraries raise all sorts of errors for a damaged file, and a Rust panic is not an Exception."""
    try:
        yield
    except BaseException as error:
        is_fault = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_fault or isinstance(error, ReplayError):
            raise
        cause = str(error).partition("\n")[0] or type(error).__name__
        if isinstance(error, KeyError):
            cause = f"its metadata lacks the field {cause}"
        raise ArchiveError(f"it cannot be read as {kind}: {cause}") from error
