"""The subjects on which a stream answers: one for each message of each flight."""

import re
import secrets

from replay_console.core.outputs.nats.jetstream.chunk import FLIGHT_SIZE, Flight

_SINGLE = [b".%d" % index for index in range(FLIGHT_SIZE)]

# Fast ingest reads these as: how often to report, what a gap does, the place from 1, and the operation.
_IN_BATCH = b".500.fail.%d.%d.$FI"
_START, _APPEND, _COMMIT = range(3)
_BATCH = [_IN_BATCH % (index + 1, _APPEND if index else _START) for index in range(FLIGHT_SIZE)]


class Replies:
    def __init__(self, inbox_prefix: str) -> None:
        inbox = f"{inbox_prefix}.{secrets.token_urlsafe(3)}".encode()
        self.subscription = b"SUB %b.> js\r\n" % inbox
        # The token that holds a flight's number is also its batch id, so it must differ between clients.
        self._stem = b"%b.%b-" % (inbox, secrets.token_urlsafe(6).encode())
        start = re.escape(b"MSG " + self._stem)
        rest = rb'\.(\d+) js +\d+\r\n\{"stream":"[^"]+", ?"seq":(\d+)\}\r\n'
        self._run = re.compile(start + rb"(\d+)" + rest + b"(?:" + start + rb"\1" + rest + b")+")

    def start(self, flight: Flight) -> bytes:
        return self._stem + b"%d" % flight.number

    def ends(self, flight: Flight, *, as_batch: bool) -> list[bytes]:
        if as_batch:
            return [*_BATCH[: len(flight) - 1], _IN_BATCH % (len(flight), _COMMIT)]
        return _SINGLE[: len(flight)]

    def read(self, subject: bytes) -> tuple[int, int | None]:
        """The flight's number, or -1, and the message's index, or None for a whole batch."""
        number, _, index = subject.removeprefix(self._stem).partition(b".")
        return int(number) if number.isdigit() else -1, int(index) if index.isdigit() else None

    def run(self, flight: Flight, data: bytes, at: int) -> tuple[int, int, int] | None:
        """Of plain acknowledgements that carry the flight on: the last one's index, sequence and end."""
        if not data.startswith(b"MSG %b.%d " % (self.start(flight), flight.settled), at):
            return None
        run = self._run.match(data, at)
        if run is None or data.count(b"\n", at, run.end()) != 2 * (int(run[4]) + 1 - flight.settled):
            return None
        return int(run[4]), int(run[5]), run.end()
