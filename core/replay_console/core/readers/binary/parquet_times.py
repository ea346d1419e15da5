"""Parquet's old INT96 times. Arrow reads them as 64-bit nanoseconds, which overflow outside 1677 to 2262."""

import re

OLD_TIME = b"replay-console:int96"  # the key under which such a time's bytes reach the JSON
BAD_TIME = b'"ERROR: Cast error: Failed to convert'  # Arrow writes this in place of a time past its calendar

_OLD_TIMES = re.compile(rb'\{"%b":"([0-9a-f]{24})"\}' % OLD_TIME)
_JULIAN_DAY_OF_1970, _DAY_SECONDS = 2_440_588, 86_400
_YEAR_0, _YEAR_10000 = -62_167_219_200, 253_402_300_800  # in seconds


def with_old_times(text: bytes) -> bytes:
    """Spells each as Arrow spells other times: with 0, 3, 6 or 9 digits after the second."""
    import numpy

    parts = _OLD_TIMES.split(text)
    raw = numpy.frombuffer(bytes.fromhex(b"".join(parts[1::2]).decode()), [("ns", "<i8"), ("day", "<i4")])
    seconds, nanoseconds = numpy.divmod(raw["ns"], 10**9)
    seconds += (raw["day"].astype("i8") - _JULIAN_DAY_OF_1970) * _DAY_SECONDS
    wholes = seconds.clip(_YEAR_0, _YEAR_10000 - 1).astype("datetime64[s]").astype("S19").tolist()
    parts[1::2] = [
        b'"%b%b"' % (whole, (b".%09d" % rest).removesuffix(b"000").removesuffix(b"000") if rest else b"")
        for whole, rest in zip(wholes, nanoseconds.tolist(), strict=True)
    ]
    for at in numpy.flatnonzero((seconds < _YEAR_0) | (seconds >= _YEAR_10000)):
        parts[2 * at + 1] = BAD_TIME + b'"'
    return b"".join(parts)
