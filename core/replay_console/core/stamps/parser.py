"""Turns the text of stamps into integer nanoseconds since 1970, and back."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

import msgspec

from replay_console.core.errors import JobError
from replay_console.core.stamps.layouts import LAST_SECOND, Layout, digits_of
from replay_console.core.stamps.spellings import TO_SHAPE, Spellings
from replay_console.core.stamps.zones import Zone
from replay_console.core.system.units import SECOND

LONGEST_STAMP = 100  # bytes
NEW_YEAR_2000 = 946_684_800 * SECOND  # stamps with no year fall around it, so their February has a leap day

PLAYABLE = range(-LAST_SECOND // 2, LAST_SECOND)  # seconds, from 1827 on

_WORTH_AN_ARRAY = 32  # stamps in a block
_WORTH_AN_IMPORT = 8_000  # stamps that are read one by one in the time that numpy takes to load
_WITH_EXPONENT = re.compile(rb'("?)(-?\d+(?:\.\d+)?[eE][+-]?\d\d?)\1')
_ESCAPE = re.compile(rb"\\(?:/|u[0-9a-fA-F]{4})")


class StampParser:
    """A text may be bare, or a JSON value as it is spelled: with its quotes and escapes."""

    def __init__(self, format: str | None = None, timezone: str = "UTC", *, or_usual: bool = False) -> None:
        """With `or_usual`, what does not fit the format may have a usual spelling. Raises JobError."""
        self.zone = Zone(timezone)
        self.layouts = lru_cache(maxsize=1024)(self._layouts)
        self._spellings = [Spellings(each, self.zone) for each in ([format, None] if or_usual else [format])]
        self._count = 0

    def _layouts(self, shape: bytes) -> list[Layout]:
        return next(filter(None, (spellings.layouts(shape) for spellings in self._spellings)), [])

    def parse(self, text: bytes, near: int | None = None) -> int | None:
        """None if it is no stamp. Raises JobError if it can be read in two ways.

        What it leaves open (the year, the date, which of a repeated hour) is taken close to `near`.
        """
        found = self.reading(text, near)
        return None if found is None else found[0]

    def parse_all(self, texts: Sequence[bytes], previous: int | None = None) -> list[int | None]:
        """Each one near the one before it. None also for a placeholder, such as the year 1 or 9999."""
        self._count += len(texts)
        if len(texts) >= _WORTH_AN_ARRAY and (self._count > _WORTH_AN_IMPORT or "numpy" in sys.modules):
            from replay_console.core.stamps.arrays import Declined, read_block

            with suppress(Declined):
                return read_block(self, texts, previous)
        times: list[int | None] = []
        for text in texts:
            if (time := self.parse(text, previous)) is not None and is_playable(time):
                times.append(previous := time)
            else:
                times.append(None)
        return times

    def reading(self, text: bytes, near: int | None = None) -> tuple[int, Layout] | None:
        text = plain(text)
        found: dict[int, Layout] = {}
        for layout in self.layouts(text.translate(TO_SHAPE)):
            if (time := self._time(layout, text, near)) is not None:
                found.setdefault(time, layout)
        if len(found) > 1:
            formats = " or ".join(repr(layout.format(text)) for layout in found.values())
            shown = text.decode(errors="replace").strip('"')
            raise JobError(
                f"the stamp {shown!r} is ambiguous; give --timestamp-format {formats}", "timestamp_format"
            )
        return found.popitem() if found else None

    def _time(self, layout: Layout, text: bytes, near: int | None) -> int | None:
        if layout.period and near is None:
            near = NEW_YEAR_2000
        times: list[int] = []
        for turn in (0, -1, 1) if layout.period else (0,):
            seconds, nanoseconds, is_valid = layout.read(digits_of(text), (near or 0) // SECOND, turn)
            if is_valid:
                offsets = self.zone.offsets(seconds) if layout.is_local else (0,)
                times += [(seconds - offset) * SECOND + nanoseconds for offset in offsets]
        if near is None or len(times) < 2:
            return times[0] if times else None
        return min(times, key=lambda time: abs(time - near))

    def respell_all(self, texts: Sequence[bytes], time: int) -> list[bytes]:
        """`time` in the format, precision and zone of each stamp. A text that is no stamp stays as it is."""
        written: dict[tuple[bytes, bytes], bytes] = {}

        def respelled(text: bytes) -> bytes:
            bare = plain(text)
            layouts = self.layouts(shape := bare.translate(TO_SHAPE))
            if len(layouts) > 1:
                found = self.reading(bare)
                return text if found is None else _escaped_like(text, found[1].write(bare, time, self.zone))
            if (key := (shape, layouts[0].manner(bare))) not in written:
                written[key] = layouts[0].write(bare, time, self.zone)
            return written[key] if bare is text else _escaped_like(text, written[key])

        times = self.parse_all(texts, NEW_YEAR_2000)
        return [text if at is None else respelled(text) for text, at in zip(texts, times, strict=True)]


def is_playable(time: int) -> bool:
    return time // SECOND in PLAYABLE


def _escaped_like(model: bytes, text: bytes) -> bytes:
    for escape in set(_ESCAPE.findall(model)):
        text = text.replace(plain(b'"%b"' % escape)[1:-1], escape)
    return text


def plain(text: bytes) -> bytes:
    """Without JSON's escapes and exponents, whose digits are not the stamp's. Empty if it is too long."""
    if text.startswith(b'"') and b"\\" in text:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            text = b'"%b"' % msgspec.json.decode(text, type=str).encode()
    if len(text) > LONGEST_STAMP:
        return b""
    if match := _WITH_EXPONENT.fullmatch(text):
        return match[1] + f"{Decimal(match[2].decode()):f}".encode() + match[1]
    return text
