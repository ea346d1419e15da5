"""Turns columns of messages into the bytes of their PUB and HPUB operations."""

from collections.abc import Iterable, Sequence
from itertools import islice
from operator import itemgetter
from typing import cast

from replay_console.core.batch import Batch
from replay_console.core.batch.views import buffers

HEADER_FRAME = len(b"NATS/1.0\r\n\r\n")  # what any headers cost, beyond their own lines
_MOST_CACHED = 20_000


class _BySize:
    """The text that goes before a payload, kept for each size."""

    def __init__(self, pattern: bytes) -> None:
        self._pattern = pattern
        self._known: dict[int, bytes] = {}  # a subclass with __missing__ takes twice as long to look in

    def each(self, sizes: list[int]) -> Sequence[bytes]:
        if len(sizes) < 2:
            return [self._pattern % size for size in sizes]
        pick = itemgetter(*sizes)
        try:
            return cast("Sequence[bytes]", pick(self._known))
        except KeyError:
            if len(self._known) >= _MOST_CACHED:
                self._known.clear()
            self._known |= {size: self._pattern % size for size in set(sizes).difference(self._known)}
            return cast("Sequence[bytes]", pick(self._known))


class Framer:
    """`subject` serves the batches that bring none."""

    def __init__(self, subject: bytes) -> None:
        self._subject = subject
        self._lines = _BySize(b"\r\nPUB " + subject.replace(b"%", b"%%") + b" %d\r\n")
        self._line_ends = _BySize(b" %d\r\n")

    def subjects(self, batch: Batch) -> Sequence[bytes]:
        if batch.subjects is None:
            return [self._subject] * len(batch)
        return cast("Sequence[bytes]", batch.subjects)  # routing has left no None

    def distinct_subjects(self, batch: Batch) -> set[bytes]:
        return {self._subject} if batch.subjects is None else set(self.subjects(batch))

    def publish_and_ping(self, batch: Batch, every: int) -> bytes:
        """A PING follows every so many messages, and the last.

        One join. Each PUB line begins with the line end that the payload before it needs.
        """
        payloads, lengths = buffers(batch.payloads), batch.sizes
        if batch.headers is not None and any(batch.headers):
            messages = zip(self.subjects(batch), batch.headers, batch.payloads, strict=True)
            groups = [frames_of(islice(messages, every)) for _ in range(0, len(batch), every)]
            return b"PING\r\n".join([*groups, b""])
        if batch.subjects is None:
            parts = [b""] * (2 * len(payloads))
            parts[0::2] = self._lines.each(lengths)
            parts[1::2] = payloads
        else:
            parts = [b"\r\nPUB "] * (4 * len(payloads))
            parts[1::4] = self.subjects(batch)
            parts[2::4] = self._line_ends.each(lengths)
            parts[3::4] = payloads
        step = every * len(parts) // len(payloads)
        for at in range(step, len(parts), step):
            parts[at] = b"\r\nPING" + parts[at]
        parts[0] = parts[0][2:]
        parts.append(b"\r\nPING\r\n")
        return b"".join(parts)


def frames_of(messages: Iterable[tuple[bytes, bytes, bytes]]) -> bytes:
    """Each message is a subject, which a space and a reply subject may follow, header lines and a payload."""
    return b"".join(
        [
            b"HPUB %b %d %d\r\nNATS/1.0\r\n%b\r\n%b\r\n"
            % (subject, (size := len(lines) + HEADER_FRAME), size + len(payload), lines, payload)
            if lines
            else b"PUB %b %d\r\n%b\r\n" % (subject, len(payload), payload)
            for subject, lines, payload in messages
        ]
    )


def oversized(
    batch: Batch, headers: Sequence[bytes] | None, limit: int, whose: str, reserve: int = 0
) -> dict[int, str]:
    """By index, the messages that are over `limit` with these header lines and `reserve` more, and why."""
    room = limit - HEADER_FRAME - reserve - max(map(len, headers or ()), default=0)
    if batch.size <= room or max(batch.sizes, default=0) <= room:
        return {}
    errors = {}
    for index, length in enumerate(batch.sizes):
        lines = headers[index] if headers else b""
        size = length + (len(lines) + HEADER_FRAME + reserve if lines else 0)
        if size > limit:
            measure = f"{size:,} bytes with its headers" if lines else f"{size:,} bytes"
            errors[index] = f"the message is {measure}, over {whose} of {limit:,}"
    return errors
