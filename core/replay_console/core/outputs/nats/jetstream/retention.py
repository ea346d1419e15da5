"""A stream acknowledges a message even if it does not keep it. This finds out when that happens."""

import re
from contextlib import suppress

from replay_console.core.errors import DestinationError
from replay_console.core.nats.errors import ApiError, Forbidden
from replay_console.core.nats.streams import Stream, StreamApi
from replay_console.core.nats.subjects import matcher_of_any
from replay_console.core.system.units import SECOND


async def wanted_subjects(api: StreamApi, stream: Stream) -> re.Pattern[bytes]:
    """Fully matches the subjects that an interest stream has a consumer for, as far as we can tell."""
    if not stream.state.consumer_count:
        return matcher_of_any([])
    try:
        page = await api.request(f"CONSUMER.LIST.{stream.config.name}")
    except (Forbidden, ApiError):
        return matcher_of_any([">"])
    configs = [consumer["config"] for consumer in page["consumers"] or []]
    if len(configs) < stream.state.consumer_count or stream.config.subject_transform:
        return matcher_of_any([">"])
    filters = (one.get("filter_subjects") or [one.get("filter_subject") or ">"] for one in configs)
    return matcher_of_any([subject for subjects in filters for subject in subjects])


async def count_evicted(api: StreamApi, stream: Stream, after: int, last: int, added: int) -> int:
    """How many at least are gone, of the `added` messages that lie after `after` and end at `last`."""
    name, state = stream.config.name, stream.state
    if stream.config.retention != "limits" and state.consumer_count:  # consumers remove what they have read
        return 0
    kept = min(state.messages, max(last - max(state.first_seq - 1, after), 0))
    if state.num_deleted and state.first_seq <= after and stream.config.retention == "limits":
        # Only a consumer can tell whether the deleted messages are older than ours.
        config = {"deliver_policy": "by_start_sequence", "opt_start_seq": after + 1, "ack_policy": "none"}
        config |= {"mem_storage": True, "num_replicas": 1, "inactive_threshold": SECOND}
        with suppress(DestinationError):
            made = await api.request(f"CONSUMER.CREATE.{name}", stream_name=name, config=config)
            kept = min(kept, made["num_pending"])
    return max(added - kept, 0)


def may_evict_unread(stream: Stream) -> bool:
    """Whether a stream that consumers empty is at a limit, and so drops its oldest messages."""
    config, state = stream.config, stream.state
    is_full = 0 < config.max_msgs <= state.messages or 0 < 0.9 * config.max_bytes <= state.bytes
    return config.retention != "limits" and config.discard == "old" and is_full
