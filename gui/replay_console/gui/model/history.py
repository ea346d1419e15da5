"""The charts' points. A long run gets coarser points, never more of them."""

import csv
from pathlib import Path
from typing import NamedTuple

MOST_POINTS = 600


class Point(NamedTuple):
    seconds: float
    messages_per_second: float
    bytes_per_second: float
    error_percent: float


class History:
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
            rows = ([round(value, 3) for value in point] for point in self.points)
            csv.writer(file).writerows([Point._fields, *rows])


def _merged(old: Point, new: Point, weight: float) -> Point:
    """Rates are averaged. Errors keep their peak, so that a short burst stays visible."""
    return Point(
        new.seconds,
        old.messages_per_second + (new.messages_per_second - old.messages_per_second) * weight,
        old.bytes_per_second + (new.bytes_per_second - old.bytes_per_second) * weight,
        max(old.error_percent, new.error_percent),
    )
