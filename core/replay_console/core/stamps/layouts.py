"""A layout says where the year, month and so on stand in a stamp's text, and computes the time from them.

Stamps that differ only in their digits share a layout. The arithmetic never branches on a digit, so the same
code reads one stamp with integers and a whole block with numpy arrays.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, ClassVar, NamedTuple

from replay_console.core.stamps.zones import EPOCH, HOUR, Zone
from replay_console.core.system.units import SECOND

Numbers = Any  # an int, or an array with one for each stamp
Digits = Callable[[slice], Numbers]  # the number that stands at a place in the text

DAY = 24 * HOUR
YEAR = 365 * DAY
LAST_SECOND = 9_000_000_000  # in 2255; a little later, nanoseconds outgrow 64 bits
PLAYABLE = range(-LAST_SECOND // 2, LAST_SECOND)  # seconds, from 1827 on
MONTHS = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
]  # fmt: skip
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class Reading(NamedTuple):
    seconds: Numbers  # since 1970; on the wall clock if the layout `is_local`
    nanoseconds: Numbers
    is_valid: Numbers


class Layout(ABC):
    is_local = False  # it has no offset, so a zone's rules apply
    zone: Zone | None = None  # the one that it names, which outranks the job's
    _name: str  # of the unit, for a stamp that is a count
    period = 0  # in seconds: a year if the stamp lacks a year, a day if it lacks a date

    @abstractmethod
    def read(self, digits: Digits, near: int = 0, shift: int = 0) -> Reading:
        """A missing year or date is taken from `near`, in seconds, plus `shift` years or days."""

    @abstractmethod
    def write(self, text: bytes, time: int, zone: Zone) -> bytes:
        """Spell `time` as `text` is spelled."""

    def digits_kept(self, text: bytes) -> bytes:
        """The digits of `text` on which `write` depends."""
        return b""

    def format(self, text: bytes) -> str:
        """The --timestamp-format that would choose this layout."""
        return self._name


def digits_of(text: bytes) -> Digits:
    return lambda place: int(text[place] or 0)


class Epoch(Layout):
    """A count of seconds, or of smaller units, since 1970."""

    UNITS = ("s", "ms", "us", "ns")

    def __init__(self, shape: re.Match[bytes], unit: str | None) -> None:
        start, stop = shape.span("whole")
        self._name = unit or self.UNITS[min(max(stop - start - 9, 0) // 3, 3)]
        self._places = 3 * self.UNITS.index(self._name)
        self._sign = -1 if shape["minus"] else 1
        self._decimals = len(shape["fraction"] or b"")
        self._whole = slice(start - len(shape["minus"]), stop)
        self._fraction = slice(*shape.span("fraction"))
        point = max(stop - self._places, start)
        self._seconds, self._rest = slice(start, point), slice(point, stop)

    def read(self, digits: Digits, near: int = 0, shift: int = 0) -> Reading:
        seconds, room = digits(self._seconds), 9 - self._places
        nanoseconds = digits(self._rest) * 10**room + _decimals(digits, self._fraction, room)
        return Reading(self._sign * seconds, self._sign * nanoseconds, seconds < LAST_SECOND)

    def write(self, text: bytes, time: int, zone: Zone) -> bytes:
        scale = 10**self._decimals
        whole, fraction = divmod(time * 10**self._places * scale // SECOND, scale)
        changes = [(self._whole, str(whole))]
        if self._decimals:
            changes.append((self._fraction, str(fraction).zfill(self._decimals)))
        return _spliced(text, changes)


class Ticks(Layout):
    """A count of 100 ns: since 1601 as Windows' FILETIME, or since the year 1 as in .NET."""

    SECONDS_BEFORE_1970: ClassVar = {"filetime": 11_644_473_600, "ticks": 62_135_596_800}

    def __init__(self, shape: re.Match[bytes], name: str) -> None:
        self._name = name
        self.is_local = name == "ticks"  # .NET counts them on the local clock
        self._whole = start, stop = shape.span("whole")
        self._is_count = not shape["minus"] and 7 < stop - start < 20

    def read(self, digits: Digits, near: int = 0, shift: int = 0) -> Reading:
        if not self._is_count:
            return Reading(0, 0, False)
        start, stop = self._whole
        seconds = digits(slice(start, stop - 7)) - self.SECONDS_BEFORE_1970[self._name]
        return Reading(seconds, digits(slice(stop - 7, stop)) * 100, abs(seconds) < LAST_SECOND)

    def write(self, text: bytes, time: int, zone: Zone) -> bytes:
        seconds = self.SECONDS_BEFORE_1970[self._name] + self.is_local * zone.offset_at(time // SECOND)
        return _spliced(text, [(slice(*self._whole), str((time + seconds * SECOND) // 100))])


class Serial(Layout):
    """A spreadsheet's count of days since 30 December 1899."""

    NAME = _name = "excel"
    DAYS_BEFORE_1970 = 25_569
    is_local = True

    def __init__(self, shape: re.Match[bytes]) -> None:
        self._whole, self._fraction = slice(*shape.span("whole")), slice(*shape.span("fraction"))
        self._is_count = not shape["minus"] and len(shape["whole"]) <= 6

    def read(self, digits: Digits, near: int = 0, shift: int = 0) -> Reading:
        if not self._is_count:
            return Reading(0, 0, False)
        # Rounded to the millisecond as a spreadsheet does, since the digits beyond that are noise.
        milliseconds = (_decimals(digits, self._fraction, 12) * 864 + 5 * 10**6) // 10**7
        days = digits(self._whole) - self.DAYS_BEFORE_1970
        return Reading(days * DAY + milliseconds // 1000, milliseconds % 1000 * 10**6, True)

    def write(self, text: bytes, time: int, zone: Zone) -> bytes:
        days, rest = divmod(time + zone.offset_at(time // SECOND) * SECOND, DAY * SECOND)
        changes = [(self._whole, str(days + self.DAYS_BEFORE_1970))]
        if self._fraction.start >= 0:
            changes.append((self._fraction, f"{rest * 10**10 // (DAY * SECOND):010}"))
        return _spliced(text, changes)


class Calendar(Layout):
    """A date, a time of day or both. Its parts are named after their strptime directives."""

    def __init__(self, shape: re.Match[bytes], zone: Zone | None, years: range) -> None:
        words = {name: word.lower() for name, word in shape.groupdict().items() if word is not None}
        self._places = places = {name: slice(*shape.span(name)) for name in words}
        self._years = years
        self.zone = zone
        self._sign = -1 if words.get("sign") == b"-" else 1
        self._noon = 12 * words["p"].startswith(b"p") if "p" in words else None
        month = words.get("b", words.get("B", b"jan"))[:3].decode()
        self._month = [name[:3] for name in MONTHS].index(month) + 1
        self.is_local = "sign" not in places
        if not places.keys() & {"Y", "y"}:
            self.period = YEAR if places.keys() & {"m", "b", "B", "j"} else DAY

    def read(self, digits: Digits, near: int = 0, shift: int = 0) -> Reading:
        part = {name: digits(place) for name, place in self._places.items() if name in _NUMERIC}.get
        hour, minute, second = part("H", 0), part("M", 0), part("S", 0)
        is_valid = (
            (minute < 60) & (second <= 60) & (part("zone_hours", 0) < 24) & (part("zone_minutes", 0) < 60)
        )
        if self._noon is not None:
            is_valid, hour = is_valid & (hour <= 12), hour % 12 + self._noon
        clock = hour * HOUR + minute * 60 + second
        year: Numbers
        if self.period == DAY:
            days = near // DAY + shift
        else:
            if self.period:
                year = (EPOCH + timedelta(seconds=near)).year + shift
            else:
                year = part("Y") if "Y" in self._places else (part("y", 0) + 31) % 100 + 1969
            days, is_date = _days(year, part("m", self._month), part("d", 1), part("j", 1))
            is_valid = is_valid & is_date & (year >= self._years.start) & (year < self._years.stop)
        nanoseconds = _decimals(digits, self._places.get("f", _NOWHERE), 9)
        return Reading(days * DAY + clock - self._offset(digits), nanoseconds, is_valid & (clock <= DAY))

    def _offset(self, digits: Digits) -> Numbers:
        if "sign" not in self._places:
            return 0
        hours, minutes = (digits(self._places.get(name, _NOWHERE)) for name in ("zone_hours", "zone_minutes"))
        return self._sign * (hours * HOUR + minutes * 60)

    def write(self, text: bytes, time: int, zone: Zone) -> bytes:
        seconds, nanoseconds = divmod(time, SECOND)
        offset = (self.zone or zone).offset_at(seconds) if self.is_local else self._offset(digits_of(text))
        wall = EPOCH + timedelta(seconds=seconds + offset)
        numbers = {"Y": wall.year, "y": wall.year % 100, "m": wall.month, "d": wall.day}
        numbers |= {"j": wall.timetuple().tm_yday, "M": wall.minute, "S": wall.second}
        numbers["H"] = wall.hour if self._noon is None else (wall.hour - 1) % 12 + 1
        changes = []
        for name, place in self._places.items():
            old = text[place].decode()
            if name == "f":
                changes.append((place, f"{nanoseconds:09}".ljust(len(old), "0")[: len(old)]))
            elif name in numbers:
                changes.append((place, str(numbers[name]).rjust(len(old), self._padding(name, old))))
            elif name in _WORDS:
                changes.append((place, _in_case_of(old, _word(name, old, wall))))
        return _spliced(text, changes)

    def digits_kept(self, text: bytes) -> bytes:
        return text[self._places.get("z", _NOWHERE)] + text[self._places.get("d", _NOWHERE)][:1]

    def _padding(self, name: str, old: str) -> str:
        is_syslog_day = name == "d" and "syslog" in self._places and not old.startswith("0")
        return " " if is_syslog_day or old.startswith(" ") else "0"

    def format(self, text: bytes) -> str:
        names = {name: name for name in self._places if len(name) == 1}
        if self._noon is not None:
            names["H"] = "I"
        if "z" in names:
            names.pop("Z", None)
        changes = [(self._places[name], f"%{letter}") for name, letter in names.items()]
        return _spliced(text, changes).decode(errors="replace").strip('"')


_NOWHERE = slice(0, 0)
_NUMERIC = {*"YymdjHMS", "zone_hours", "zone_minutes"}
_WORDS = {*"aAbBp"}


def _days(year: Numbers, month: Numbers, day: Numbers, day_of_year: Numbers) -> tuple[Numbers, Numbers]:
    """The days since 1970, and whether there is such a date."""
    is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    month_length = 30 + (month + month // 8) % 2 - (month == 2) * (2 - is_leap)
    is_date = (month >= 1) & (month <= 12) & (day >= 1) & (day <= month_length)
    years = year - (month <= 2)  # counted from March, the leap day comes last
    days = years * 365 + years // 4 - years // 100 + years // 400 + ((month + 9) % 12 * 153 + 2) // 5
    return days + day + day_of_year - 719_470, is_date & (day_of_year >= 1) & (day_of_year <= 365 + is_leap)


def _decimals(digits: Digits, place: slice, count: int) -> Numbers:
    """The first `count` digits of a fraction, as a whole number."""
    width = min(place.stop - place.start, count)
    return digits(slice(place.start, place.start + width)) * 10 ** (count - width)


def _word(name: str, old: str, wall: datetime) -> str:
    if name == "p":
        return ("a" if wall.hour < 12 else "p") + old[1:].lower()
    word = MONTHS[wall.month - 1] if name in "bB" else WEEKDAYS[wall.weekday()]
    return word if name.isupper() or len(old) > 3 else word[:3]


def _in_case_of(old: str, word: str) -> str:
    return word.upper() if old.isupper() else word if old.islower() else word.capitalize()


def _spliced(text: bytes, changes: list[tuple[slice, str]]) -> bytes:
    edited = bytearray(text)
    for place, new in sorted(changes, key=lambda change: -change[0].start):
        edited[place] = new.encode()
    return bytes(edited)
