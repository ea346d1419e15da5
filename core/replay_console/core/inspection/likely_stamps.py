"""Guesses where the records keep their time, and the format of a log."""

import re

from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.readers.decoders.log_lines import line_decoder
from replay_console.core.stamps.parser import StampParser
from replay_console.core.system.units import SECOND

_LIKELY_EPOCHS = range(946_684_800 * SECOND, 2_208_988_800 * SECOND)  # 2000 to 2040; others are just numbers
_TIME_NAME = re.compile(r"time|date|stamp|created|(?:^|[._@])(?:ts|t|at)$", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.,]*(?: ?[AaPp][Mm])?")
_LOG_STAMPS = (
    r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?",
    r"\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4}",
    r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d",
)


def timestamp_fields(examples: dict[str, list[str]], job: Job) -> list[str]:
    """Those whose values are mostly times, the best named first; among equals, those that change."""
    parser = StampParser(job.timestamp_format, job.timezone)

    def is_time(text: str) -> bool:
        try:
            time = parser.parse(text.encode(errors="replace"))
        except JobError:  # a time, though it needs --timestamp-format
            return True
        return time is not None and (
            time in _LIKELY_EPOCHS or not re.fullmatch(r"[-+]?\d*\.?\d*(e.*)?", text)
        )

    found = [path for path, texts in examples.items() if 2 * sum(map(is_time, texts)) > len(texts)]
    found.sort(key=lambda path: (not _TIME_NAME.search(path), len(set(examples[path])) == 1))
    dates = [path for path in found if not any(":" in text or text.isdigit() for text in examples[path])]
    clocks = [path for path in found if all(map(_TIME_OF_DAY.fullmatch, examples[path]))]
    if dates and clocks and found[0] in (dates[0], clocks[0]):
        found.insert(0, f"{dates[0]},{clocks[0]}")
    return found


def log_format(lines: list[str]) -> str | None:
    """The value of --parse that fits most of the lines, if one does."""
    sample = [line.encode() for line in lines[:100]]
    formats = ("cri", "clf", "syslog", "logfmt") if sample else ()
    return next((name for name in formats if _fits(name, sample)), None)


def _fits(format: str, lines: list[bytes]) -> bool:
    """The syslog pattern takes any text behind a time, so there a program's name is needed too."""
    fields, errors = line_decoder(format).decode(lines)
    fitting = sum(b'"app":' in text for text in fields) if format == "syslog" else len(lines) - len(errors)
    return 2 * fitting > len(lines)


def log_patterns(lines: list[str]) -> tuple[str | None, str | None]:
    """A timestamp pattern; and a record start, if the stamp opens some lines but not all."""
    stamp = max(_LOG_STAMPS, key=lambda stamp: sum(bool(re.search(stamp, line)) for line in lines))
    stamped = sum(bool(re.search(stamp, line)) for line in lines)
    if not stamped:
        return None, None
    start = rf"^\[?{stamp}"
    starts = sum(bool(re.match(start, line)) for line in lines)
    return f"({stamp})", start if stamped / 2 < starts < len(lines) else None
