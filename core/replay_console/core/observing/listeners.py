"""Asks a server whether anyone would receive a message, without delivering one."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import json

from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import NoResponders
from replay_console.core.nats.settings import MONITOR_NAME
from replay_console.core.nats.streams import StreamApi, is_alone
from replay_console.core.nats.subjects import fault_of

OTHER = ""
_TRACING = (2, 11)
_MOST_SUBJECTS = 100
_TIMEOUT = 2


async def listeners(connection: Connection, subjects: Sequence[str]) -> set[str]:
    """Some of the subscriptions that take any of the subjects, apart from the window's monitor.

    A stream, another server, and whatever cannot be known each appear as OTHER. Raises DestinationError.
    """
    if not 0 < len(subjects) <= _MOST_SUBJECTS:
        return {OTHER}
    if connection.version >= _TRACING and not any(map(fault_of, subjects)):
        return await _traced(connection, subjects)
    # Elsewhere, other accounts and servers may listen, and the question may be forbidden.
    is_simple = not (connection.info.get("cluster") or connection.info.get("auth_required"))
    return await _listed(connection, subjects) if is_simple else {OTHER}


async def _traced(connection: Connection, subjects: Sequence[str]) -> set[str]:
    """With `Nats-Trace-Only`, the server reports where a message would go, and sends it nowhere."""
    traces: list[Any] = []
    inbox, server = connection.new_inbox(), connection.info["server_id"]
    subscription = connection.subscribe([inbox], lambda got: traces.extend(map(json.decode, got.payloads)))
    header = b"NATS/1.0\r\nNats-Trace-Dest: %b\r\nNats-Trace-Only: true\r\n\r\n" % inbox.encode()
    for subject in subjects:
        connection.write(b"HPUB %b %d %d\r\n%b\r\n" % (subject.encode(), len(header), len(header), header))
    is_complete = await connection.wait(
        lambda: sum(trace["server"]["id"] == server for trace in traces) >= len(subjects), _TIMEOUT
    )
    subscription.close()
    found = {
        event.get("sub", OTHER)
        for trace in traces
        for event in trace["events"]
        if (event["type"] not in ("in", "sm") or "error" in event) and event.get("name") != MONITOR_NAME
    }
    return found if is_complete else found | {OTHER}


async def _listed(connection: Connection, subjects: Sequence[str]) -> set[str]:
    for subject in subjects:
        question = json.encode({"filter_subject": subject, "limit": 8, "subscriptions": True})
        reply = await connection.request("$SYS.REQ.ACCOUNT.PING.CONNZ", question, _TIMEOUT)
        clients = json.decode(reply.payload)["data"]["connections"]
        if others := [client for client in clients if client.get("name") != MONITOR_NAME]:
            return {one for client in others for one in client.get("subscriptions_list", [OTHER])}
        with suppress(NoResponders):  # JetStream is off
            if await StreamApi(connection).names(subject):
                return {OTHER}
    return set() if await is_alone(connection) else {OTHER}
