"""Reads and writes the text of the pace box, such as 10x or 500/s."""

import math
import re
from typing import Any

from replay_console.core import JobError, Pace, exactly
from replay_console.gui.model.wording import rounded

FLAT_OUT = "flat out"
SPEEDS = ("0.5×", "1×", "2×", "5×", "10×", "60×", "600×")
RATES = ("1/s", "10/s", "100/s", "1,000/s", "10,000/s", "100,000/s", FLAT_OUT)


def spell(pace: Pace) -> str:
    if pace.length is not None:
        return "ramp"
    if pace.speed is not None:
        return f"{rounded(float(pace.speed), 7)}×"
    return FLAT_OUT if pace.rate is None else f"{rounded(float(pace.rate), 7)}/s"


def parse(text: str, current: Pace) -> Pace:
    """A bare number keeps the current unit. Raises JobError."""
    if text.strip().lower() == FLAT_OUT:
        return Pace()
    match = re.fullmatch(r"\s*([1-9]\d{0,2}(?:,\d{3})+|\d*\.?\d+)\s*([x×]|/s)?\s*", text.lower())
    if not match or not 0 < (number := float(match[1].replace(",", ""))) < math.inf:
        raise JobError(f"{text!r} is not a pace; write 10x, 500/s or {FLAT_OUT}")
    is_speed = match[2] != "/s" if match[2] else current.speed is not None
    return Pace(speed=exactly(number)) if is_speed else Pace(rate=exactly(number))


def as_options(pace: Pace) -> dict[str, Any]:
    if pace.speed is not None:
        return {"ramp": None, "speed": float(pace.speed)}
    return {"ramp": None, "interval": "0"} if pace.rate is None else {"ramp": None, "rate": float(pace.rate)}
