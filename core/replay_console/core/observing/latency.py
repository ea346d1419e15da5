"""Keeps percentiles of any number of latencies, in constant memory."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import ceil, exp, log

from replay_console.core.outcome import Latency
from replay_console.core.system.units import SECOND

_BUCKETS_PER_E = 200  # a bucket is 0.5% wide, so its middle is within 0.25% of all that it holds
_PERIOD = SECOND // 4
_RECENT_PERIODS = 4


class LatencyMeter:
    """One thread adds, and any thread may read."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._longest = 0
        self._recent: deque[tuple[int, Counter[int]]] = deque(maxlen=_RECENT_PERIODS + 1)

    def add(self, nanoseconds: Sequence[int], now: int) -> None:
        if not nanoseconds:
            return
        buckets = [int(log(one) * _BUCKETS_PER_E) if one > 0 else 0 for one in nanoseconds]
        if not self._recent or self._recent[-1][0] != now // _PERIOD:
            self._recent.append((now // _PERIOD, Counter()))
        self._longest = max(self._longest, *nanoseconds)
        self._recent[-1][1].update(buckets)
        self._counts.update(buckets)

    def overall(self) -> Latency | None:
        counts = dict(self._counts)
        return _percentiles(counts, self._longest) if counts else None

    def recent(self, now: int) -> Latency | None:
        """Of the last second."""
        counts: Counter[int] = Counter()
        for period, counted in self._recent.copy():
            if period >= now // _PERIOD - _RECENT_PERIODS:
                counts.update(dict(counted))
        return _percentiles(counts, min(_middle(max(counts)), self._longest)) if counts else None


def _middle(bucket: int) -> float:
    return exp((bucket + 0.5) / _BUCKETS_PER_E)


def _percentiles(counts: Mapping[int, int], longest: float) -> Latency:
    buckets = sorted(counts)
    reached = list(accumulate(counts[bucket] for bucket in buckets))

    def seconds(percent: int) -> float:
        rank = ceil(reached[-1] * percent / 100)
        bucket = next(bucket for bucket, count in zip(buckets, reached, strict=True) if count >= rank)
        return round(min(_middle(bucket), longest) / SECOND, 7)

    return Latency(seconds(50), seconds(90), seconds(99), round(longest / SECOND, 7), reached[-1])
