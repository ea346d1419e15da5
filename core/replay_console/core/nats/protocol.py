"""Parses what a NATS server sends. It does no I/O."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, structs


class ServerMessage(NamedTuple):
    subject: bytes
    reply: bytes
    headers: bytes
    payload: bytes

    def header_pairs(self) -> list[tuple[str, str]]:
        """Each header's name and value, in order."""
        lines = (line.partition(":") for line in self.headers.decode(errors="replace").split("\r\n")[1:])
        return [(name, value.strip()) for name, _, value in lines if name]


class Messages(Struct):
    """Messages in parallel columns. A missing reply subject or header block is empty."""

    subjects: list[bytes] = []
    replies: list[bytes] = []
    headers: list[bytes] = []  # the whole block, from "NATS/1.0" to the empty line
    payloads: list[bytes] = []

    def __len__(self) -> int:
        return len(self.payloads)

    def __iter__(self) -> Iterator[ServerMessage]:
        return map(ServerMessage, self.subjects, self.replies, self.headers, self.payloads)

    def pick(self, rows: Sequence[int]) -> "Messages":
        return Messages(*([column[row] for row in rows] for column in structs.astuple(self)))


def status_of(headers: bytes) -> bytes:
    """The code and text on a header block's first line, such as `408 Request Timeout`; usually empty."""
    return headers.partition(b"\r\n")[0].removeprefix(b"NATS/1.0").strip()


class Parser:
    """Takes a connection's bytes, cut anywhere.

    A subscription with several subjects has the ids NAME.0, NAME.1 and so on. Its messages stay together.

    `read_in_bulk`, if set, is a faster way to read some operations. Before each operation it is given the
    bytes and the offset. It handles any whole operations that it knows, and returns the offset after them.
    """

    def __init__(self) -> None:
        self.read_in_bulk: Callable[[bytes, int], int] | None = None
        self._unread: list[bytes] = []
        self._missing = 0  # bytes that the message in `_unread` still lacks

    def feed(self, data: bytes) -> Iterator[tuple[bytes, Messages] | bytes]:
        """Yield, in order, each run of messages with its subscription's name, and each other line."""
        self._unread.append(data)
        self._missing -= len(data)
        if self._missing > 0:
            return
        data, at = b"".join(self._unread), 0
        while self._missing <= 0:
            if self.read_in_bulk is not None:
                at = self.read_in_bulk(data, at)
            if (end := data.find(b"\r\n", at)) < 0:
                break
            if data.startswith((b"MSG ", b"HMSG "), at):
                name, messages, at = self._read_run(data, at)
                if messages:
                    yield name, messages
            else:
                yield data[at:end]
                at = end + 2
        self._unread = [data[at:]]

    def _read_run(self, data: bytes, at: int) -> tuple[bytes, Messages, int]:
        messages, name, last_id = Messages(), b"", None
        add_subject, add_reply = messages.subjects.append, messages.replies.append
        add_headers, add_payload = messages.headers.append, messages.payloads.append
        size, find, takes_one = len(data), data.find, self.read_in_bulk is not None
        while (end := find(b"\r\n", at)) >= 0:
            words = data[at:end].split(b" ")
            start = end + 2
            if words[0] == b"MSG":
                split, has_reply = start, len(words) == 5
            elif words[0] == b"HMSG":
                split, has_reply = start + int(words[-2]), len(words) == 6
            else:
                break
            if words[2] != last_id:
                last_id = words[2]
                if name and name != last_id.partition(b".")[0]:
                    break
                name = last_id.partition(b".")[0]
            stop = start + int(words[-1])
            if stop + 2 > size:
                self._missing = stop + 2 - size
                break
            add_subject(words[1])
            add_reply(words[3] if has_reply else b"")
            add_headers(data[start:split])
            add_payload(data[split:stop])
            at = stop + 2
            if takes_one:
                break
        return name, messages, at
