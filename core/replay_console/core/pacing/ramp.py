"""A rate that moves evenly from one value to the next."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple, Self

from replay_console.core.errors import JobError
from replay_console.core.pacing.pace import Pace, exactly
from replay_console.core.system.units import SECOND, format_duration, parse_duration


class _Step(NamedTuple):
    start: int  # nanoseconds into the ramp
    messages: float  # planned before it
    rate: float  # at its start
    gain: float  # messages per second, each second


@dataclass(frozen=True)
class Ramp(Pace):
    """Its `rate` is the highest that it reaches."""

    steps: tuple[_Step, ...] = ()  # the last one only marks the end

    @classmethod
    def parse(cls, text: str, rate: float) -> Self:
        """`rate` is where it starts. Raises JobError."""
        steps, start, messages = [], 0, 0.0
        for part in text.split(","):
            if not (match := re.fullmatch(r"\s*([0-9]{1,12}\.?[0-9]*|\.[0-9]+)\s*:(.+)", part)):
                cause = f"{part!r} is not RATE:DURATION" if part.strip() else "a step is empty"
                raise JobError(f"--ramp: {cause}; write it like 1000:30s,5000:1m", "ramp")
            target, length = float(match[1]), parse_duration(match[2], "ramp")
            if length:  # a step of no time is a jump
                steps.append(_Step(start, messages, rate, (target - rate) * SECOND / length))
            start, messages, rate = start + length, messages + (rate + target) / 2 * length / SECOND, target
        if not messages:
            raise JobError(f"--ramp {text} is empty: it needs a rate above 0 for some time", "ramp")
        steps.append(_Step(start, messages, rate, 0))
        return cls(rate=exactly(max(step.rate for step in steps) or messages), steps=tuple(steps))

    @property
    def length(self) -> int:
        return self.steps[-1].start

    def elapsed_at(self, place: int) -> int:
        step = self.steps[bisect_right(self.steps, place / SECOND, key=lambda step: step.messages) - 1]
        more = place / SECOND - step.messages
        if not more or step is self.steps[-1]:
            return step.start
        rate_then = math.sqrt(max(step.rate**2 + 2 * step.gain * more, 0))
        return step.start + math.ceil(2 * more / (step.rate + rate_then) * SECOND)

    def place_at(self, elapsed: int) -> int:
        step, seconds = self._step_at(elapsed)
        return int((step.messages + (step.rate + step.gain * seconds / 2) * seconds) * SECOND)

    def rate_at(self, elapsed: int) -> float:
        step, seconds = self._step_at(elapsed)
        return max(step.rate + step.gain * seconds, 1e-9)  # 0 would be taken for flat out

    def _step_at(self, elapsed: int) -> tuple[_Step, float]:
        elapsed = min(max(elapsed, 0), self.length)
        step = self.steps[bisect_right(self.steps, elapsed, key=lambda step: step.start) - 1]
        return step, (elapsed - step.start) / SECOND

    def __str__(self) -> str:
        count, length = math.ceil(self.steps[-1].messages), format_duration(self.length)
        return f"on a ramp of {count:,} messages in {length}, up to {float(self.rate or 0):,.10g}/s"
