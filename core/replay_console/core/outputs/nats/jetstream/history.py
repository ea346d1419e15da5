"""What a run knows about its messages in the streams, so that a resend is not stored twice.

Within a stream's duplicate window the server drops the copy. After it, we look for our ids ourselves.
"""

import secrets
import time
from collections import defaultdict, deque
from typing import Any

import msgspec
from msgspec import Struct

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.nats.client import Client
from replay_console.core.nats.errors import Unavailable
from replay_console.core.outputs.nats.jetstream.stored_ids import Stored, StoredIds, search
from replay_console.core.outputs.nats.jetstream.targets import Targets
from replay_console.core.system.units import SECOND, format_duration

MOST_MESSAGES = 8_000  # in flight; a server's queue for a stream may hold only 10,000

_SAFE_SHARE = 0.9  # of the duplicate window: a resend takes time to arrive


class _Saved(Struct, frozen=True):
    """Saved in checkpoints. An unconfirmed message was sent after `time`, and lies after `sequences`."""

    mark: str  # begins each id of the run
    sequences: dict[str, int]
    time: float


class History:
    def __init__(self, saved: Any) -> None:
        self.is_resumed = saved is not None
        self.late = 0
        try:
            fresh = _Saved(secrets.token_urlsafe(3), {}, time.time())
            self._saved = msgspec.convert(saved, _Saved) if self.is_resumed else fresh
        except msgspec.ValidationError:
            raise JobError("the checkpoint was not written by a JetStream output", "checkpoint") from None
        self.mark = self._saved.mark
        self.highest = dict(self._saved.sequences)
        self._recent: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=MOST_MESSAGES))
        self._found = StoredIds()
        self._misses = 0
        self._window = 0.0
        self._doubtful_since = 0.0

    @property
    def is_settled(self) -> bool:
        """No message that is still to be sent can be in a stream already."""
        return not (self._found.stored or self.is_in_doubt)

    @property
    def is_in_doubt(self) -> bool:
        """The next messages may be stored already, and only the stream's answer will tell."""
        return bool(self._found.unread)

    def state(self) -> Any:
        return msgspec.to_builtins(self._saved)

    def check_streams(self, targets: Targets) -> None:
        """Look at the streams as they are now. Raises DestinationError if one has lost our messages."""
        self._window = targets.duplicate_window
        for stream in targets.streams:
            name, last = stream.config.name, stream.state.last_seq
            self._saved.sequences.setdefault(name, last)
            if last < (known := self.highest.setdefault(name, last)):
                kind = Unavailable if stream.is_clustered else DestinationError  # a new leader may lag
                raise kind(
                    f"stream {name} ends at message {last:,}, but had reached {known:,}: it was deleted "
                    "or has lost what it acknowledged; play again from the start, with a new checkpoint"
                )

    async def search(self, client: Client, targets: Targets, sent_at: float | None) -> None:
        """Find what is stored of all that was sent since `sent_at`; None stands for the checkpoint's time."""
        found = (
            StoredIds()
            if targets.streams
            else StoredIds({}, MOST_MESSAGES, "this user may not read the stream")
        )
        for stream in targets.streams:
            after = self._saved.sequences[stream.config.name]
            await search(client, stream, after, self.mark, found)
        self._doubtful_since = self._saved.time if sent_at is None or not self.is_settled else sent_at
        self._found, self._misses = found, 0
        if risk := self.duplicate_risk():
            raise risk

    def duplicate_risk(self) -> DestinationError | None:
        """Why sending now might store a message twice."""
        if not self.is_in_doubt or time.time() - self._doubtful_since <= self._window * _SAFE_SHARE:
            return None
        return DestinationError(
            "stopped, since going on might store records twice: the duplicate window of "
            f"{format_duration(self._window * SECOND)} has passed, and {self._found.reason}"
        )

    def may_hold(self, stored: Stored) -> bool:
        """Whether an unconfirmed message of ours can be the one that is stored there."""
        return stored.sequence > self._saved.sequences.get(stored.stream, 0)

    def find(self, ids: list[bytes]) -> dict[int, Stored]:
        """By index, the messages that the search found in a stream."""
        stored = self._found.stored
        found = {index: stored.pop(one) for index, one in enumerate(ids) if one in stored} if stored else {}
        self._misses = 0 if found else self._misses + len(ids)
        if self._misses > 2 * MOST_MESSAGES:  # no gap is that wide, so the rest were confirmed long ago
            stored.clear()
        return found

    def saw_duplicate(self) -> None:
        self._found.unread = max(self._found.unread - 1, 0)

    def saw_new(self) -> None:
        """A message was not a duplicate, so we are past those that were sent before."""
        self._found.unread = 0

    def confirm(self, stored: Stored) -> None:
        """Call in the archive's order. A message is late if one that follows it was stored before it."""
        stream, sequence = stored
        recent = self._recent[stream]
        while recent and recent[-1] > sequence:
            recent.pop()
            self.late += 1
        recent.append(sequence)
        self.highest[stream] = max(self.highest.get(stream, 0), sequence)

    def advance(self, sent_at: float) -> None:
        """Note that every unconfirmed message was sent after `sent_at`, and after the confirmed ones."""
        if self.is_settled:
            self._saved = _Saved(self.mark, dict(self.highest), sent_at)
