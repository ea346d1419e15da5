"""Finds the rate at which a consumer falls behind: it is what it gets through while messages wait for it."""

from replay_console.core.observing.consumer_info import ConsumerInfo

_SAMPLE_SECONDS = 0.25
_LEAST_SECONDS = 1.0  # behind for less, it has only met a burst
_LEAST_BACKLOG = 10


class CapacityMeter:
    def __init__(self) -> None:
        self._last: tuple[float, ConsumerInfo] | None = None
        self._handled = 0
        self._seconds = 0.0

    @property
    def rate(self) -> int | None:
        """Messages a second; None if it has kept up."""
        return round(self._handled / self._seconds) if self._seconds >= _LEAST_SECONDS else None

    def add(self, now: float, info: ConsumerInfo) -> None:
        if self._last is not None:
            then, before = self._last
            if now - then < _SAMPLE_SECONDS:
                return
            handled = _handled(info) - _handled(before)
            if handled >= 0 and all(_is_behind(one, handled / (now - then)) for one in (before, info)):
                self._handled += handled
                self._seconds += now - then
        self._last = now, info


def _handled(info: ConsumerInfo) -> int:
    return info.delivered.consumer_seq - info.num_ack_pending


def _is_behind(info: ConsumerInfo, rate: float) -> bool:
    """A service that works on many messages at once holds some unacknowledged even when it keeps up."""
    return info.num_pending > max(_LEAST_BACKLOG, rate / 10) or info.pending > max(_LEAST_BACKLOG, rate)
