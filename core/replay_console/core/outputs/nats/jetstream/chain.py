"""--order chain: each message names the one before it, so the stream rejects all that follow a gap."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from replay_console.core.nats.streams import StreamInfo

_AFTER_ID = b"Nats-Expected-Last-Msg-Id: %b\r\n%b"
_AFTER_SEQUENCE = b"Nats-Expected-Last-Sequence: %d\r\n%b"
_FAILOVER_REJECTIONS = 3
LINK_SIZE = 52  # the most bytes that a link adds to a message, beside the length of an id


class OrderHeader(ABC):
    @abstractmethod
    def restart(self, sequence: int) -> None:
        """The next message is to be stored after `sequence`, or is there already."""

    @abstractmethod
    def link(self, headers: Sequence[bytes], ids: Sequence[bytes], *, is_alone: bool) -> list[bytes]:
        """The headers of the next messages, chained. They are alone if nothing else is in flight."""

    @abstractmethod
    def shows_other_writer(self, rejected: bytes, *, follows_new: bool) -> bool:
        """The oldest unconfirmed message was rejected, perhaps right after the one before it was stored."""


class LastIdHeader(OrderHeader):
    """Nothing passes a gap, even if another writer's message fills it."""

    _last_id: bytes | None = None

    def restart(self, sequence: int) -> None:
        self._last_id = None

    def link(self, headers: Sequence[bytes], ids: Sequence[bytes], *, is_alone: bool) -> list[bytes]:
        first = headers[0] if is_alone or self._last_id is None else _AFTER_ID % (self._last_id, headers[0])
        self._last_id = ids[-1]
        return [first, *map(_AFTER_ID.__mod__, zip(ids, headers[1:], strict=False))]

    def shows_other_writer(self, rejected: bytes, *, follows_new: bool) -> bool:
        return follows_new


class LastSequenceHeader(OrderHeader):
    """Another writer's message can take the place of ours, which then arrives late."""

    _sequence = 0
    _rejected = b""
    _rejections = 0

    def restart(self, sequence: int) -> None:
        self._sequence = sequence

    def link(self, headers: Sequence[bytes], ids: Sequence[bytes], *, is_alone: bool) -> list[bytes]:
        linked = list(map(_AFTER_SEQUENCE.__mod__, enumerate(headers, self._sequence)))
        self._sequence += len(headers)
        return linked

    def shows_other_writer(self, rejected: bytes, *, follows_new: bool) -> bool:
        """A change of leader can reject it too, but only another writer keeps doing so."""
        self._rejections = self._rejections + 1 if rejected == self._rejected else 1
        self._rejected = rejected
        return self._rejections > _FAILOVER_REJECTIONS


def order_header_for(stream: StreamInfo, server_version: tuple[int, int]) -> OrderHeader:
    """Never chain by id on a replicated stream past 2.9.

    Its leader keeps the id of each rejected message, and 2.15 takes the whole stream offline at the first.
    """
    return LastSequenceHeader() if stream.is_clustered and server_version >= (2, 10) else LastIdHeader()
