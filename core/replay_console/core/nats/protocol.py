"""Splits what a server sends into its operations."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

# JetStream leaves two spaces where a message has no reply subject.
_MESSAGE = re.compile(rb"(?:MSG|(H)MSG) (\S+) \S+ +(?:(\S+) )?(?(1)(\d+) )(\d+)\r\n")


class Message(NamedTuple):
    subject: bytes
    reply: bytes | None
    headers: bytes  # from "NATS/1.0" on, or empty
    payload: bytes


class Inbound(ABC):
    """Feed it a connection's bytes, cut anywhere. Subclasses say what each operation does."""

    _unread = b""

    def feed(self, data: bytes) -> None:
        data = self._unread + data
        at = 0
        while (at := self.skim(data, at)) < len(data):
            if line := _MESSAGE.match(data, at):
                _, subject, reply, header_size, size = line.groups()
                start = line.end()
                split, end = start + int(header_size or 0), start + int(size)
                if end + 2 > len(data):
                    break
                self.on_message(Message(subject, reply, data[start:split], data[split:end]))
            elif (end := data.find(b"\r\n", at)) >= 0:
                self._on_line(data[at:end])
            else:
                break
            at = end + 2
        self._unread = data[at:]

    def forget_unread(self) -> None:
        self._unread = b""

    def _on_line(self, line: bytes) -> None:
        if line == b"PONG":
            self.on_pong()
        elif line == b"PING":
            self.write(b"PONG\r\n")
        elif line.startswith(b"-ERR"):
            self.on_error(line[4:].strip(b" '").decode(errors="replace"))

    @abstractmethod
    def write(self, frames: bytes) -> None:
        """Send to the server."""

    def skim(self, data: bytes, at: int) -> int:
        """Take any run of whole operations from `at` in bulk, and return where it ends."""
        return at

    def on_message(self, message: Message) -> None:  # noqa: B027
        """A MSG or HMSG that `skim` did not take."""

    def on_pong(self) -> None:  # noqa: B027
        """The server has handled all that came before our PING."""

    def on_error(self, text: str) -> None:  # noqa: B027
        """An -ERR, which the server sends out of band."""
