"""Spells the Parquet values that Arrow gets wrong.

It overflows the old INT96 times outside 1677 to 2262, drops an interval's months, and takes a UUID for bytes.
So each reaches the JSON as {KIND: its bytes}, and is replaced there.
"""

import re
import struct
from collections.abc import Iterable

OLD_TIME, INTERVAL, UUID = b"replay-console:int96", b"replay-console:interval", b"replay-console:uuid"
BAD_TIME = b'"ERROR: Cast error: Failed to convert'  # Arrow writes this in place of a time past its calendar

_JULIAN_DAY_OF_1970, _DAY_SECONDS = 2_440_588, 86_400
_YEAR_0, _YEAR_10000 = -62_167_219_200, 253_402_300_800  # in seconds


def with_values_spelled(text: bytes, kinds: Iterable[bytes]) -> bytes:
    for kind in kinds:
        parts = re.split(rb'\{"%b":"([0-9a-f]+)"\}' % kind, text)
        parts[1::2] = {OLD_TIME: _old_times, INTERVAL: _intervals, UUID: _uuids}[kind](parts[1::2])
        text = b"".join(parts)
    return text


def _old_times(values: list[bytes]) -> list[bytes]:
    """As Arrow spells other times: with 0, 3, 6 or 9 digits after the second."""
    import numpy

    raw = numpy.frombuffer(_joined_bytes(values), [("ns", "<i8"), ("day", "<i4")])
    seconds, nanoseconds = numpy.divmod(raw["ns"], 10**9)
    seconds += (raw["day"].astype("i8") - _JULIAN_DAY_OF_1970) * _DAY_SECONDS
    possible = seconds.clip(_YEAR_0, _YEAR_10000 - 1)
    wholes = possible.astype("datetime64[s]").astype("S19").tolist()
    times = [
        b'"%b%b"' % (whole, (b".%09d" % rest).removesuffix(b"000").removesuffix(b"000") if rest else b"")
        for whole, rest in zip(wholes, nanoseconds.tolist(), strict=True)
    ]
    for at in numpy.flatnonzero(seconds != possible):
        times[at] = BAD_TIME + b'"'
    return times


def _intervals(values: list[bytes]) -> list[bytes]:
    return [
        b'"P%dM%dDT%d.%03dS"' % (months, days, *divmod(milliseconds, 1000))
        for months, days, milliseconds in struct.iter_unpack("<III", _joined_bytes(values))
    ]


def _uuids(values: list[bytes]) -> list[bytes]:
    return [b'"%b-%b-%b-%b-%b"' % (one[:8], one[8:12], one[12:16], one[16:20], one[20:]) for one in values]


def _joined_bytes(values: list[bytes]) -> bytes:
    return bytes.fromhex(b"".join(values).decode())
