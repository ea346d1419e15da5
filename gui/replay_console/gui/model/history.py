"""The charts' points. A long run gets coarser points, never more of them."""

import csv
from pathlib import Path
from typing import NamedTuple

from replay_console.core import Snapshot

MOST_POINTS = 600


class Point(NamedTuple):
    seconds: float
    messages_per_second: float
    bytes_per_second: float
    error_percent: float
    # These are None where the run does not know them.
    planned_per_second: float | None = None
    messages_behind: float | None = None  # of the consumer that is furthest behind
    latency_p99_seconds: float | None = None

    @classmethod
    def of(cls, seconds: float, now: Snapshot) -> "Point":
        return cls(
            seconds,
            now.flow.messages_per_second,
            now.flow.bytes_per_second,
            100 * now.flow.error_rate,
            now.rate if now.state == "playing" else None,
            max((lag.pending for lag in now.consumers.values()), default=None),
            now.latency.p99 if now.latency else None,
        )


class ChartHistory:
    def __init__(self) -> None:
        self.points: list[Point] = []
        self._stride = 1  # how many readings make a point
        self._readings = 0  # in the last point

    def add(self, point: Point) -> None:
        if self._readings:
            self.points[-1] = _merged(self.points[-1], point, 1 / (self._readings + 1))
        else:
            self.points.append(point)
        self._readings = (self._readings + 1) % self._stride
        if not self._readings and len(self.points) == MOST_POINTS:
            pairs = zip(self.points[::2], self.points[1::2], strict=True)
            self.points = [_merged(one, other, 0.5) for one, other in pairs]
            self._stride *= 2

    def nearest(self, seconds: float) -> Point | None:
        return min(self.points, key=lambda point: abs(point.seconds - seconds), default=None)

    def export(self, path: Path) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = (["" if value is None else round(value, 6) for value in point] for point in self.points)
            csv.writer(file).writerows([Point._fields, *rows])


def _merged(old: Point, new: Point, weight: float) -> Point:
    """Rates are averaged. The rest keep their peak, so that a short burst stays visible."""
    values = {}
    for name, one, other in zip(Point._fields[1:], old[1:], new[1:], strict=True):
        if one is None or other is None:
            values[name] = other if one is None else one
        else:
            values[name] = one + (other - one) * weight if name.endswith("_per_second") else max(one, other)
    return new._replace(**values)  # type: ignore[arg-type]
