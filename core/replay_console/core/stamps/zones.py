"""Time zones: the one that a job names, and the abbreviations that stamps carry."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from replay_console.core.errors import JobError

HOUR = 3600
EPOCH = datetime(1970, 1, 1)

# The abbreviations that have one meaning. CST, IST and BST have several, so they need the job's zone.
_HOURS_EAST = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "SAST": 2, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12,
    "NZDT": 13, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10,
}  # fmt: skip
_FIXED = re.compile(r"(?:utc|gmt)?([+-])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE)


class Zone:
    """Offsets are in seconds east of Greenwich."""

    def __init__(self, name: str) -> None:
        """Raises JobError."""
        self._rules = _rules(name.strip())
        self.is_fixed = isinstance(self._rules, timezone)
        self.steady_offset = lru_cache(maxsize=4096)(self._steady_offset)

    def offset_at(self, instant: int) -> int:
        return _offset(datetime.fromtimestamp(instant, self._rules))

    def offsets(self, wall: int) -> tuple[int, ...]:
        """The offsets that a local time can have: two in the hour that repeats, the earlier first."""
        if (steady := self.steady_offset(wall // HOUR)) is not None:
            return (steady,)
        first, second = self._folds(wall)
        return (first, second) if first > second else (first,)

    def _steady_offset(self, wall_hour: int) -> int | None:
        """None for an hour in which the clocks change."""
        offsets = {*self._folds(wall_hour * HOUR), *self._folds((wall_hour + 1) * HOUR - 1)}
        return offsets.pop() if len(offsets) == 1 else None

    def _folds(self, wall: int) -> list[int]:
        moment = EPOCH + timedelta(seconds=min(wall, _LAST_SECOND))
        return [_offset(moment.replace(tzinfo=self._rules, fold=fold)) for fold in (0, 1)]

    def named(self, name: str) -> "Zone":
        """The zone that a stamp names. For an abbreviation, this zone's own use of it comes first.

        Raises LookupError for a word that is not a zone, and JobError for one that is several.
        """
        if "/" in name and "0" not in name:  # it comes from a shape, which has lost the digit of Etc/GMT+5
            with suppress(JobError):
                return Zone(name)
        name = name.upper()
        for season in (1, 7):
            moment = datetime(2024, season, 1, tzinfo=self._rules)
            if moment.tzname() == name:
                return Zone(f"{moment:%z}")
        if name not in _HOURS_EAST and name.endswith(("ST", "DT")) and "/" not in name:
            advice = "say which it is with --timezone, as in Europe/London"
            raise JobError(f"the zone {name} is ambiguous; {advice}", "timezone")
        return Zone(f"{_HOURS_EAST[name]:+}")


_LAST_SECOND = (datetime.max - EPOCH) // timedelta(seconds=1)


def _offset(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())


def _rules(name: str) -> tzinfo:
    if _HOURS_EAST.get(name.upper()) == 0 and name.upper() != "WET":
        return UTC
    if match := _FIXED.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)

    from zoneinfo import ZoneInfo, available_timezones

    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    for known in available_timezones():
        if known.lower() == name.lower().replace(" ", "_"):
            return ZoneInfo(known)
    raise JobError(f"{name!r} is not a time zone; write it like Europe/Berlin, UTC or +09:00", "timezone")
