"""Cuts what a NATS server sends into messages, many at a time."""

from replay_console.core.nats.capture_format import Messages


class Frames:
    def __init__(self) -> None:
        self._held: list[bytes] = []
        self._missing = 0  # bytes that the message in `_held` still lacks

    def feed(self, data: bytes) -> tuple[Messages, list[bytes]]:
        """The messages that are now complete, and the server's other lines, such as PING."""
        self._held.append(data)
        self._missing -= len(data)
        if self._missing > 0:
            return Messages(), []
        data = b"".join(self._held)
        messages, others = Messages(), list[bytes]()
        add_subject, add_reply = messages.subjects.append, messages.replies.append
        add_headers, add_payload = messages.headers.append, messages.payloads.append
        at, size, find = 0, len(data), data.find
        while (end := find(b"\r\n", at)) >= 0:
            words = data[at:end].split(b" ")
            start = end + 2
            if words[0] == b"MSG":
                split, has_reply = start, len(words) == 5
            elif words[0] == b"HMSG":
                split, has_reply = start + int(words[-2]), len(words) == 6
            else:
                others.append(data[at:end])
                at = start
                continue
            stop = start + int(words[-1])
            if stop + 2 > size:
                self._missing = stop + 2 - size
                break
            add_subject(words[1])
            add_reply(words[3] if has_reply else b"")
            add_headers(data[start:split])
            add_payload(data[split:stop])
            at = stop + 2
        self._held = [data[at:]]
        return messages, others
