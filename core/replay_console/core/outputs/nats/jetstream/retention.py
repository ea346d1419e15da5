"""A stream acknowledges a message even if it does not keep it. This finds out when that happens."""

import re
from contextlib import suppress

from replay_console.core.errors import DestinationError
from replay_console.core.events import Note
from replay_console.core.nats.consumer import PullConsumer
from replay_console.core.nats.errors import ApiError, Forbidden
from replay_console.core.nats.streams import StreamApi, StreamInfo
from replay_console.core.nats.subjects import any_of
from replay_console.core.outputs.nats.jetstream.history import History
from replay_console.core.system.units import counted


async def wanted_subjects(api: StreamApi, stream: StreamInfo) -> re.Pattern[bytes]:
    """Fully matches the subjects that an interest stream has a consumer for, as far as we can tell."""
    if not stream.state.consumer_count:
        return any_of([])
    try:
        page = await api.request(f"CONSUMER.LIST.{stream.config.name}")
    except (Forbidden, ApiError):
        return any_of([">"])
    configs = [consumer["config"] for consumer in page["consumers"] or []]
    if len(configs) < stream.state.consumer_count or stream.config.subject_transform:
        return any_of([">"])
    filters = (one.get("filter_subjects") or [one.get("filter_subject") or ">"] for one in configs)
    return any_of([subject for subjects in filters for subject in subjects])


async def find_removed(api: StreamApi, stream: StreamInfo, history: History) -> tuple[int, Note | None]:
    """How many at least of this run's messages the stream's limits have removed, and a warning."""
    name, config, state = stream.config.name, stream.config, stream.state
    if config.retention == "interest" and not state.consumer_count:
        text = f"Stream {name} has lost its last consumer, and kept no message after that."
        return 0, Note(text, warning=True, is_gap=True)
    if config.retention != "limits" and state.consumer_count:  # consumers remove messages too
        is_full = 0 < config.max_msgs <= state.messages or 0 < 0.9 * config.max_bytes <= state.bytes
        warning = Note(f"Stream {name} is at its limit, and may have dropped unread messages.", warning=True)
        return 0, warning if is_full and config.discard == "old" else None
    added = history.added[name]
    if (gone := added - await _most_kept(api, stream, history.first_added[name], history.highest[name])) <= 0:
        return 0, None
    return gone, Note(
        f"Stream {name} no longer holds {gone:,} of the {counted(added, 'message')} that it acknowledged. "
        "Its limits on number, size or age removed them, or they were purged.",
        warning=True,
    )


async def _most_kept(api: StreamApi, stream: StreamInfo, first: int, last: int) -> int:
    """How many messages at most it holds from sequence `first` to `last`."""
    state = stream.state
    kept = min(state.messages, max(last + 1 - max(state.first_seq, first), 0))
    if state.num_deleted and state.first_seq < first and stream.config.retention == "limits":
        # Only a consumer can tell whether the deleted messages are older than ours.
        with suppress(DestinationError):
            consumer = await PullConsumer.create(api, stream, first, ">", headers_only=True)
            kept = min(kept, consumer.pending)
            await consumer.delete()
    return kept
