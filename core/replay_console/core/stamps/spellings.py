"""The spellings of a stamp: the usual ones, and strptime formats.

Both become patterns for a stamp's shape, which is its text with every digit turned into 0.
"""

import re
from contextlib import suppress
from decimal import Decimal
from functools import cache

import msgspec

from replay_console.core.errors import JobError
from replay_console.core.stamps.layouts import MONTHS, WEEKDAYS, Calendar, Epoch, Layout, Serial, Ticks
from replay_console.core.stamps.zones import Zone

LONGEST_STAMP = 100  # bytes
TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)

_WITH_EXPONENT = re.compile(rb'("?)(-?\d+(?:\.\d+)?[eE][+-]?\d\d?)\1')
_ALL_YEARS = range(1, 10_000)
_LIKELY_YEARS = range(1970, 2100)  # for a date that could also be a plain number


def _names(names: list[str]) -> str:
    return "|".join(f"{name[:3]}(?:{name[3:]})?" for name in names)


_SPACE = r"(?:\s|\xc2\xa0|\xe2\x80\xaf)"  # Java and browsers write a no-break space before AM and PM
_OFFSET = "(?P<sign>[+-])(?P<zone_hours>00?)(?::?(?P<zone_minutes>00))?"
_PLACE = "[a-z]+(?:/[a-z_-]+){1,2}"  # as in Europe/Paris
_ZONE_NAME = f"(?P<Z>{_PLACE}|z|[a-z]{{2,5}})"
_DIRECTIVES = {
    "Y": "(?P<Y>0000)",
    "y": "(?P<y>00)",
    "j": "(?P<j>0{1,3})",
    "f": "(?P<f>0+)",
    "p": r"(?P<p>[ap]\.?m\.?)",
    "z": f"(?P<z>(?P<utc>z)|{_OFFSET})",
    "Z": _ZONE_NAME,
    "u": "0",
    "w": "0",
    "%": "%",
    **{letter: f"(?P<{letter}>00?)" for letter in "mMS"},
    **dict.fromkeys("de", "(?P<d>[ 0]?0)"),
    **dict.fromkeys("HIkl", "(?P<H>[ 0]?0)"),
    **{letter: f"(?P<{letter}>sept|{_names(MONTHS)})" for letter in "bB"},
    **{letter: f"(?P<{letter}>{_names(WEEKDAYS)})" for letter in "aA"},
}
_SHORTHANDS = {
    "F": "%Y-%m-%d", "T": "%H:%M:%S", "X": "%H:%M:%S", "R": "%H:%M", "D": "%m/%d/%y", "x": "%m/%d/%y",
    "c": "%a %b %e %H:%M:%S %Y", "h": "%b", "N": "%f", "L": "%f",
}  # fmt: skip
_DIRECTIVE = r"%[-:]?(.?)"
_MONGO_DATE = r'(?:\{\s*"\$date"\s*:\s*(?:\{\s*"\$numberLong"\s*:\s*)?)?'
_OPENING = _MONGO_DATE + r'"?\s*(?:\[(?![0.,\s]+\]|-))?'  # a bracket around numbers makes a JSON array
_CLOSING = r'\]?\s*"?(?:\s*\}){0,2}'

# The usual spellings are regular expressions in which directives stand for their patterns.
_NUMBER = r"(?P<minus>-?)(?P<whole>0{1,27})(?:[.,](?P<fraction>0+))?"
_CLOCK = f"%H[:.]%M(?:[:.]%S(?:[.,:]%f)?)?(?:{_SPACE}?%p)?"
_ZONE = rf"(?: ?(?:utc|gmt)?(?P<z>{_OFFSET}))?(?: ?\(?{_ZONE_NAME}\)?)?(?:\[!?(?P<place>[\w/+-]+)\])?"
_AND_TIME = f"(?:(?:t|_|:|,? +?| at | [@-] ){_CLOCK})?{_ZONE}"
_WEEKDAY = "(?:%a,? )?"
_USUAL = (
    f"%Y[-/.]%m[-/.]%d{_AND_TIME}",
    f"%Y-%m-%d[t _]%H-%M-%S(?:[.,]%f)?{_ZONE}",
    f"%Y(?P<m>00)(?P<d>00)[t _-](?P<H>00):?(?P<M>00)(?::?(?P<S>00)(?:[.,]%f)?)?{_ZONE}",
    f"%Y[-/ ]%b[-/ ]%d{_AND_TIME}",
    f"{_WEEKDAY}%d[-/ ]?%b[-/ ]?%Y{_AND_TIME}",
    f"{_WEEKDAY}%d[-/ ]%b[-/ ]%y{_AND_TIME}",
    rf"{_WEEKDAY}%b\.? %d,? %Y{_AND_TIME}",
    f"{_WEEKDAY}%b (?P<syslog>)%d {_CLOCK}{_ZONE}(?: %Y)?",
    f"%d[-/.]%m[-/.]%Y{_AND_TIME}",
    f"%m[-/]%d[-/]%Y{_AND_TIME}",
    f"%d[-/.]%m[-/.]%y{_AND_TIME}",
    f"%m[-/]%d[-/]%y{_AND_TIME}",
    f"%y[-/]%m[-/]%d{_AND_TIME}",
    f"%H:%M(?::%S(?:[.,]%f)?)?(?:{_SPACE}?%p)?{_ZONE}",
)
_RUN_TOGETHER = r"%Y(?P<m>00)(?P<d>00)(?:(?P<H>00)(?P<M>00)(?:(?P<S>00)(?:\.?(?P<f>(?:000)+))?)?z?)?"


class Spellings:
    """The spelling that a --timestamp-format names, or else all the usual ones."""

    def __init__(self, format: str | None, zone: Zone) -> None:
        """Raises JobError."""
        self._zone = zone
        self._unit = None
        self._calendars = [(spelling, _ALL_YEARS) for spelling in _USUAL] + [(_RUN_TOGETHER, _LIKELY_YEARS)]
        self._takes_numbers = True
        if format is not None:
            unit = re.sub("^[µμ]", "u", re.sub(r"^%s(\.%f)?$", "s", format.strip())).lower()
            if unit in (*Epoch.UNITS, *Ticks.SECONDS_BEFORE_1970, Serial.NAME):
                self._unit, self._calendars = unit, []
            else:
                self._takes_numbers, self._calendars = False, [(_from_strptime(format), _ALL_YEARS)]

    def layouts(self, shape: bytes) -> list[Layout]:
        """Every way to read stamps of this shape. Their digits may rule some out."""
        found: list[Layout] = []
        if self._takes_numbers and (match := _pattern(_NUMBER).fullmatch(shape)):
            found.append(self._number(match))
        for spelling, years in self._calendars:
            if match := _pattern(spelling).fullmatch(shape):
                with suppress(LookupError):  # the word after the time is no zone
                    found.append(Calendar(match, self._named_zone(match.groupdict()), years))
                    if spelling is _USUAL[0]:  # no other can match, and compiling them takes time
                        break
        return found

    def _number(self, shape: re.Match[bytes]) -> Layout:
        if self._unit == Serial.NAME:
            return Serial(shape)
        return (
            Ticks(shape, self._unit) if self._unit in Ticks.SECONDS_BEFORE_1970 else Epoch(shape, self._unit)
        )

    def _named_zone(self, parts: dict[str, bytes]) -> Zone | None:
        """None if the stamp has an offset, or names no zone. Raises LookupError."""
        name = None if parts.get("sign") else parts.get("Z") or parts.get("utc") or parts.get("place")
        return None if name is None else self._zone.named(name.decode())


def unescaped(text: bytes) -> bytes:
    """A stamp without JSON's escapes or an exponent. Empty if it is too long to be one."""
    if text.startswith(b'"') and b"\\" in text:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            text = b'"%b"' % msgspec.json.decode(text, type=str).encode()
    if len(text) > LONGEST_STAMP:
        return b""
    if match := _WITH_EXPONENT.fullmatch(text):
        return match[1] + f"{Decimal(match[2].decode()):f}".encode() + match[1]
    return text


@cache
def _pattern(spelling: str) -> re.Pattern[bytes]:
    """Quotes, brackets and spaces around a stamp are no part of it."""
    parts = re.sub(_DIRECTIVE, lambda match: _DIRECTIVES[match[1]], spelling)
    return re.compile(f"{_OPENING}(?:{parts}){_CLOSING}".encode(errors="surrogateescape"), re.IGNORECASE)


def _from_strptime(format: str) -> str:
    whole = re.sub(_DIRECTIVE, lambda match: _SHORTHANDS.get(match[1], match[0]), format.strip())
    pieces = re.split(_DIRECTIVE, whole)
    letters = pieces[1::2]
    if not set(letters) & set("YymbBjHIkl"):
        problem = "write one such as '%d/%m/%Y %H:%M:%S', or s, ms, us, ns, excel, filetime or ticks"
    elif unknown := [letter for letter in letters if letter not in _DIRECTIVES]:
        problem = f"%{unknown[0]} is not a directive that stamps can use"
    else:
        literals = (re.escape(re.sub(r"\s+", " ", re.sub("[1-9]", "0", text))) for text in pieces[::2])
        pieces[::2] = [literal.replace(r"\ ", f"{_SPACE}+?") for literal in literals]
        pieces[1::2] = [f"%{letter}" for letter in letters]
        try:
            _pattern(spelling := "".join(pieces))
            return spelling
        except re.error:
            problem = "it names one part of the time twice"
    raise JobError(f"{format!r} is not a timestamp format: {problem}", "timestamp_format")
