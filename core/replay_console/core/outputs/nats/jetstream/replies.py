"""The subjects on which a stream answers. Each names a message by its chunk or batch, and its place there."""

import re
import secrets
from typing import NamedTuple

from replay_console.core.outputs.nats.jetstream.chunk import Chunk


class AckRun(NamedTuple):
    """Plain acknowledgements of consecutive messages."""

    last_index: int
    first_sequence: int
    last_sequence: int
    end: int  # in the bytes that were read


class Replies:
    subscription_name = "js"  # `run` matches it

    def __init__(self, inbox_prefix: str) -> None:
        inbox = f"{inbox_prefix}.{secrets.token_urlsafe(3)}".encode()
        self.subjects = f"{inbox.decode()}.>"
        # The token that holds a batch's number is also its id, so it must differ between clients.
        self._stem = b"%b.%b-" % (inbox, secrets.token_urlsafe(6).encode())
        self._escaped_stem = self._stem.replace(b"%", b"%%")
        start = re.escape(b"MSG " + self._stem)
        rest = rb'%b\.(\d+) js +\d+\r\n(\{"stream":"%b", ?"seq":(\d+)\})\r\n'
        first, later = start + rest % (rb"(\d+)", rb'([^"]+)'), start + rest % (rb"\1", rb"\4")
        self._run = re.compile(b"%b(?:%b)+" % (first, later))

    def of_chunk(self, chunk: Chunk) -> bytes:
        """A pattern that takes a message's index."""
        return self._escaped_stem + b"%d.%%d" % chunk.number

    def of_batch(self, number: int, flow: int, operation: int) -> bytes:
        """A pattern that takes a message's place, from 1. With `fail`, the server ends the batch at a gap."""
        return self._escaped_stem + b"%d.%d.fail.%%d.%d.$FI" % (number, flow, operation)

    def read(self, subject: bytes) -> tuple[bool, int, int]:
        """Whether it belongs to a batch, the number of that or of the chunk, and the message's place."""
        tokens = subject.removeprefix(self._stem).split(b".")
        number, place = tokens[0], tokens[3] if len(tokens) > 3 else tokens[-1]
        return (
            (len(tokens) > 3, int(number), int(place))
            if number.isdigit() and place.isdigit()
            else (False, -1, 0)
        )

    def run(self, chunk: Chunk, data: bytes, at: int) -> AckRun | None:
        """Match the acknowledgements at `at` that go on from the chunk's settled messages."""
        if not data.startswith(b"MSG %b%d.%d " % (self._stem, chunk.number, chunk.settled), at):
            return None
        if (run := self._run.match(data, at)) is None or run[4].decode(errors="replace") != chunk.streams[0]:
            return None
        last = int(run[6])
        if data.count(b"\n", at, run.end()) != 2 * (last + 1 - chunk.settled):
            return None
        is_echo = run[7] == chunk.batch.payloads[last]
        return None if is_echo else AckRun(last, int(run[5]), int(run[8]), run.end())
