"""Turns the text of stamps into integer nanoseconds since 1970, and back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from replay_console.core.errors import JobError
from replay_console.core.stamps.layouts import PLAYABLE, Layout, digits_of
from replay_console.core.stamps.spellings import TO_SHAPE, Spellings, unescaped
from replay_console.core.stamps.zones import Zone
from replay_console.core.system.units import SECOND

NEW_YEAR_2000 = 946_684_800 * SECOND  # for a stamp with no year, if nothing tells which it is

_FEWEST_FOR_ARRAYS = 32  # stamps in a block
_BEFORE_NUMPY_IMPORT = 4_000  # reading this many one by one takes half as long as importing numpy
_ESCAPE = re.compile(rb"\\(?:/|u[0-9a-fA-F]{4})")


class StampParser:
    """A stamp is given as bare text, or as a JSON value with its quotes and escapes."""

    def __init__(self, format: str | None = None, timezone: str = "UTC", *, or_usual: bool = False) -> None:
        """With `or_usual`, the usual spellings are accepted besides the format. Raises JobError."""
        self.zone = Zone(timezone)
        self.layouts = lru_cache(maxsize=1024)(self._layouts)
        self._spellings = [Spellings(each, self.zone) for each in ([format, None] if or_usual else [format])]
        self._count = 0

    def _layouts(self, shape: bytes) -> list[Layout]:
        return next(filter(None, (spellings.layouts(shape) for spellings in self._spellings)), [])

    def parse(self, text: bytes, near: int | None = None) -> int | None:
        """None if it is no stamp. Raises JobError if it can be read in two ways.

        A missing year or date, or an hour that occurs twice, is resolved to the time closest to `near`.
        """
        found = self.reading(text, near)
        return None if found is None else found[0]

    def parse_all(self, texts: Sequence[bytes], previous: int | None = None) -> Sequence[int | None]:
        """Each is resolved near the one before it. A placeholder, such as the year 1 or 9999, gives None."""
        self._count += len(texts)
        if len(texts) >= _FEWEST_FOR_ARRAYS and self._count > _BEFORE_NUMPY_IMPORT:
            from replay_console.core.stamps.arrays import NeedsOneByOne, read_block

            with suppress(NeedsOneByOne):
                return read_block(self.layouts, self.zone, texts, previous)
        times: list[int | None] = []
        for text in texts:
            if (time := self.parse(text, previous)) is not None and is_playable(time):
                times.append(previous := time)
            else:
                times.append(None)
        return times

    def reading(self, text: bytes, near: int | None = None) -> tuple[int, Layout] | None:
        text = unescaped(text)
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
        for shift in (0, -1, 1) if layout.period else (0,):
            seconds, nanoseconds, is_valid = layout.read(digits_of(text), (near or 0) // SECOND, shift)
            if is_valid:
                offsets = (layout.zone or self.zone).offsets(seconds) if layout.is_local else (0,)
                times += [(seconds - offset) * SECOND + nanoseconds for offset in offsets]
        if near is None or len(times) < 2:
            return times[0] if times else None
        return min(times, key=lambda time: abs(time - near - 1))  # of two equally near, the later

    def respell_all(self, texts: Sequence[bytes], time: int) -> list[bytes]:
        """`time` in the format, precision and zone of each stamp. A text that is no stamp stays as it is."""
        written: dict[tuple[bytes, bytes], bytes] = {}

        def respelled(text: bytes) -> bytes:
            bare = unescaped(text)
            layouts = self.layouts(shape := bare.translate(TO_SHAPE))
            if len(layouts) > 1:
                found = self.reading(bare)
                return text if found is None else _escaped_like(text, found[1].write(bare, time, self.zone))
            if (key := (shape, layouts[0].digits_kept(bare))) not in written:
                written[key] = layouts[0].write(bare, time, self.zone)
            return written[key] if bare is text else _escaped_like(text, written[key])

        times = self.parse_all(texts, NEW_YEAR_2000)
        return [text if at is None else respelled(text) for text, at in zip(texts, times, strict=True)]


def is_playable(time: int) -> bool:
    return time // SECOND in PLAYABLE


def _escaped_like(model: bytes, text: bytes) -> bytes:
    for escape in set(_ESCAPE.findall(model)):
        text = text.replace(unescaped(b'"%b"' % escape)[1:-1], escape)
    return text
