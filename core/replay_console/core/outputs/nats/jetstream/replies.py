"""The subjects on which a stream answers: one for each message of each chunk."""

import re
import secrets

from replay_console.core.outputs.nats.jetstream.chunk import CHUNK_SIZE, Chunk

_SINGLE = [b".%d" % index for index in range(CHUNK_SIZE)]

# Fast ingest reads these as: how often to report, what a gap does, the place from 1, and the operation.
_IN_BATCH = b".500.fail.%d.%d.$FI"
_START, _APPEND, _COMMIT = range(3)
_BATCH = [_IN_BATCH % (index + 1, _APPEND if index else _START) for index in range(CHUNK_SIZE)]


class Replies:
    subscription_name = "js"  # `run` matches it

    def __init__(self, inbox_prefix: str) -> None:
        inbox = f"{inbox_prefix}.{secrets.token_urlsafe(3)}".encode()
        self.subjects = f"{inbox.decode()}.>"
        # The token that holds a chunk's number is also its batch id, so it must differ between clients.
        self._stem = b"%b.%b-" % (inbox, secrets.token_urlsafe(6).encode())
        start = re.escape(b"MSG " + self._stem)
        rest = rb'\.(\d+) js +\d+\r\n\{"stream":"[^"]+", ?"seq":(\d+)\}\r\n'
        self._run = re.compile(start + rb"(\d+)" + rest + b"(?:" + start + rb"\1" + rest + b")+")

    def start(self, chunk: Chunk) -> bytes:
        return self._stem + b"%d" % chunk.number

    def ends(self, chunk: Chunk, *, as_batch: bool) -> list[bytes]:
        if as_batch:
            return [*_BATCH[: len(chunk) - 1], _IN_BATCH % (len(chunk), _COMMIT)]
        return _SINGLE[: len(chunk)]

    def read(self, subject: bytes) -> tuple[int, int | None]:
        """The chunk's number, or -1, and the message's index, or None for a whole batch."""
        number, _, index = subject.removeprefix(self._stem).partition(b".")
        return int(number) if number.isdigit() else -1, int(index) if index.isdigit() else None

    def run(self, chunk: Chunk, data: bytes, at: int) -> tuple[int, int, int] | None:
        """Match consecutive plain acknowledgements. Returns the last one's index, sequence and end."""
        if not data.startswith(b"MSG %b.%d " % (self.start(chunk), chunk.settled), at):
            return None
        run = self._run.match(data, at)
        if run is None or data.count(b"\n", at, run.end()) != 2 * (int(run[4]) + 1 - chunk.settled):
            return None
        return int(run[4]), int(run[5]), run.end()
