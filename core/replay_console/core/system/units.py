"""Durations and sizes, as people type and read them. Time is always integer nanoseconds."""

import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from replay_console.core.errors import JobError

MICROSECOND = 1_000
MILLISECOND = 1_000_000
SECOND = 1_000_000_000

_NANOSECONDS = {
    "ns": 1,
    "us": MICROSECOND,
    "µs": MICROSECOND,
    "μs": MICROSECOND,
    "ms": MILLISECOND,
    "s": SECOND,
    "m": 60 * SECOND,
    "h": 3600 * SECOND,
}
_NUMBER = r"(\d+\.?\d*|\.\d+)"
_DURATION_PART = rf"{_NUMBER}\s*({'|'.join(_NANOSECONDS)})\s*"


def parse_duration(text: str, field: str | None = None) -> int:
    """Read a Go-style duration such as `1m30s`."""
    spelled = text.strip().lower()
    if spelled == "0":
        return 0
    if not re.fullmatch(f"(?:{_DURATION_PART})+", spelled):
        raise JobError(f"{text!r} is not a duration; give a unit, as in 10ms, 500us or 1m30s", field)
    parts = re.findall(_DURATION_PART, spelled)
    return int(sum(Fraction(number) * _NANOSECONDS[unit] for number, unit in parts))


def parse_size(text: str | int, field: str | None = None) -> int:
    """Read a number of bytes such as `4096`, `500kB` or `10MiB`."""
    match = re.fullmatch(rf"{_NUMBER}\s*(?:([kmg])(i?))?b?", str(text).strip().lower())
    if not match or not float(match[1]):
        raise JobError(f"{text!r} is not a size; write it like 4096, 500kB or 10MiB", field)
    power = "kmg".index(match[2]) + 1 if match[2] else 0
    return int(Fraction(match[1]) * (1024 if match[3] else 1000) ** power)


def format_duration(nanoseconds: float) -> str:
    seconds = round(nanoseconds / SECOND)
    if seconds >= 100 * 3600:
        return f"{seconds / 86400:,.0f} days"
    if seconds >= 3600:
        return f"{seconds // 3600}h{seconds // 60 % 60:02}m"
    if seconds >= 60:
        return f"{seconds // 60}m{seconds % 60:02}s"
    nanoseconds = float(f"{nanoseconds:.3g}")  # rounded first, so that 999.7ms is 1s
    unit = next((unit for unit in ("s", "ms", "us") if nanoseconds >= _NANOSECONDS[unit]), "ns")
    return f"{nanoseconds / _NANOSECONDS[unit]:.3g}{unit}" if nanoseconds else "0s"


def format_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def format_time(nanoseconds: int) -> str:
    """Spell a moment in RFC 3339, in UTC, with no digit lost."""
    seconds, fraction = divmod(nanoseconds, SECOND)
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    decimals = f".{fraction:09}".removesuffix("000").removesuffix("000") if fraction else ""
    return moment.isoformat().replace("+00:00", f"{decimals}Z")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
