"""Guesses where the records keep their time."""

import re

from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stamps.parser import StampParser
from replay_console.core.system.units import SECOND

_LIKELY_EPOCHS = range(946_684_800 * SECOND, 2_208_988_800 * SECOND)  # 2000 to 2040; others are just numbers
_TIME_NAME = re.compile(r"time|date|stamp|created|(?:^|[._@])(?:ts|t|at)$", re.IGNORECASE)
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
    return sorted(found, key=lambda path: (not _TIME_NAME.search(path), len(set(examples[path])) == 1))


def log_patterns(lines: list[str]) -> tuple[str | None, str | None]:
    """A timestamp pattern; and a record start, if the stamp opens some lines but not all."""
    stamp = max(_LOG_STAMPS, key=lambda stamp: sum(bool(re.search(stamp, line)) for line in lines))
    stamped = sum(bool(re.search(stamp, line)) for line in lines)
    if not stamped:
        return None, None
    start = rf"^\[?{stamp}"
    starts = sum(bool(re.match(start, line)) for line in lines)
    return f"({stamp})", start if stamped / 2 < starts < len(lines) else None
