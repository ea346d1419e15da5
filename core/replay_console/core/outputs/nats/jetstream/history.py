"""What a run knows about its messages in the streams, so that none is stored twice or lost unnoticed.

Within a stream's duplicate window the server drops a second copy. After it, we look for our ids ourselves.
"""

import secrets
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.nats.client import Client
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.streams import StreamInfo, nanoseconds
from replay_console.core.outputs.nats.jetstream.stored_ids import Stored, StoredIds, search
from replay_console.core.system.units import SECOND, format_duration

MOST_MESSAGES = 8_000  # in flight; a server's queue for a stream may hold only 10,000

_DEFAULT_WINDOW = 120.0  # seconds
_WINDOW_MARGIN = 30  # seconds; closer than this to the duplicate window's end, a resend does not rely on it
_SAFE_SHARE = 0.9  # of the duplicate window: a resend takes time to arrive
_CLOCK_SKEW = 300  # seconds by which a server's clock may be behind ours
START_AGAIN = "play again from the start, with a new checkpoint"


class _Saved(Struct, frozen=True):
    """Saved in checkpoints. An unconfirmed message was sent after `time`, and lies after `sequences`."""

    mark: str  # begins each id of the run
    sequences: dict[str, int]
    time: float
    created: dict[str, str] = {}  # by stream; empty for one that answered but could not be looked up
    is_clean: bool = False  # the run stopped with nothing unconfirmed


class History:
    def __init__(self, saved: Any, still_arriving: int) -> None:
        """`still_arriving` is how many messages of a killed run a server may yet be working on."""
        try:
            fresh = _Saved(secrets.token_urlsafe(3), {}, time.time(), is_clean=True)
            known = fresh if saved is None else msgspec.convert(saved, _Saved)
        except msgspec.ValidationError:
            raise JobError("the checkpoint was not written by a JetStream output", "checkpoint") from None
        self.mark = known.mark
        self.is_resumed = saved is not None
        self.was_interrupted = not known.is_clean
        self.highest = dict(known.sequences)  # by stream: it has reached at least this sequence
        self.added: Counter[str] = Counter()  # by stream: the messages that this process stored
        self.first_added: dict[str, int] = {}  # the sequence of the first of them
        self.late = 0
        self._created = dict(known.created)
        self._floor = dict(known.sequences) if self.was_interrupted else {}
        self._floor_time = known.time if self.was_interrupted else time.time()
        self._still_arriving = still_arriving * self.was_interrupted
        self._recent: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=MOST_MESSAGES))
        self._found = StoredIds()
        self._misses = 0
        self._windows: dict[str, float] = {}
        self._doubtful_since = self._floor_time

    @property
    def is_settled(self) -> bool:
        """No message that is still to be sent is known or suspected to be in a stream."""
        return not (self._found.stored or self.is_in_doubt)

    @property
    def is_in_doubt(self) -> bool:
        """The next messages may be stored already, and only the stream's answer will tell."""
        return bool(self._found.unread)

    @property
    def may_repeat(self) -> bool:
        """An earlier run or connection may have sent the next messages."""
        return self.is_in_doubt or self._still_arriving > 0

    @property
    def is_catching_up(self) -> bool:
        """This run has not yet passed the messages that an interrupted one may have stored."""
        return self.was_interrupted and not self.added

    @property
    def hidden(self) -> list[str]:
        """The streams that have answered, but that we could not look up."""
        return [name for name, created in self._created.items() if not created]

    def state(self) -> Any:
        return msgspec.to_builtins(
            _Saved(self.mark, self.highest | self._floor, self._floor_time, self._created)
        )

    def check(self, stream: StreamInfo, *, may_hold_ours: bool = False) -> None:
        """Take note of a stream as it is now. Raises DestinationError if it has lost our messages."""
        name, last = stream.config.name, stream.state.last_seq
        if self._created.get(name) and stream.replaces(self._created[name]):
            raise DestinationError(
                f"stream {name} has lost what it acknowledged: it is not the one that this run began with, "
                f"but one created at {stream.created}; {START_AGAIN}"
            )
        if last < self.highest.get(name, 0) and name not in self.hidden:  # a hidden one is looked up mid-send
            kind = Unavailable if stream.is_clustered else DestinationError  # a new leader may lag
            raise kind(self._loss(name, last))
        if name not in self._floor:  # no checkpoint tells where our messages would begin
            is_recent = last and nanoseconds(stream.state.last_ts) > (self._floor_time - _CLOCK_SKEW) * SECOND
            self._floor[name] = 0 if (may_hold_ours or self.is_catching_up) and is_recent else last
            self.highest[name] = max(self.highest.get(name, 0), self._floor[name])
        self._created[name] = stream.created
        self._windows[name] = stream.config.duplicate_window / SECOND

    def has_checked(self, stream: str) -> bool:
        return stream in self._windows

    def _loss(self, stream: str, last: int) -> str:
        return (
            f"stream {stream} ends at message {last:,}, but had reached {self.highest[stream]:,}: it was "
            f"deleted or has lost what it acknowledged; {START_AGAIN}"
        )

    @property
    def _window(self) -> float:
        return min([*self._windows.values(), *[_DEFAULT_WINDOW] * bool(self.hidden or not self._windows)])

    def resend_deadline(self, sent_at: float) -> float:
        """Until when the server can be trusted to drop the copy of a message that was first sent then."""
        return sent_at + self._window - _WINDOW_MARGIN

    def begin_search(self, sent_at: float | None) -> None:
        """Forget an earlier search. None stands for the checkpoint's time."""
        self._doubtful_since = self._floor_time if sent_at is None or not self.is_settled else sent_at
        self._found, self._misses = StoredIds(), 0

    async def search(self, client: Client, streams: Collection[StreamInfo], *, has_hidden: bool) -> None:
        """Find which unconfirmed messages are stored. Raises DestinationError if going on is not safe."""
        for stream in streams:
            await search(client, stream, self._floor[stream.config.name], self.mark, self._found)
        if has_hidden:
            self._found.unread, self._found.reason = MOST_MESSAGES, "this user cannot read the stream"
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
        return stored.sequence > self._floor.get(stored.stream, 0)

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

    def saw_new(self, stream: str, first_sequence: int, count: int = 1) -> DestinationError | None:
        """Messages were stored for the first time. Returns an error if the stream has gone backwards."""
        if first_sequence <= self.highest.get(stream, 0):
            return DestinationError(self._loss(stream, first_sequence + count - 1))
        self._found.unread = 0  # we are past those that were sent before
        self._still_arriving -= count
        self.added[stream] += count
        self.first_added.setdefault(stream, first_sequence)
        return None

    def confirm(self, stored: Stored) -> None:
        """Call in the archive's order. A message is late if one that follows it was stored before it."""
        stream, sequence = stored
        recent = self._recent[stream]
        while recent and recent[-1] > sequence:
            recent.pop()
            self.late += 1
        recent.append(sequence)
        if stream not in self.highest:
            self._created[stream], self._floor[stream] = "", sequence - 1
        self.highest[stream] = max(self.highest.get(stream, 0), sequence)

    def advance(self, sent_at: float) -> None:
        """Note that every unconfirmed message was sent after `sent_at`, and after the confirmed ones."""
        if self.is_settled:
            self._floor, self._floor_time = dict(self.highest), sent_at
