"""The engine's process: it runs a Replay, takes commands from the window, and reports to it."""

import os
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from operator import methodcaller
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from replay_console.core import (
    Event,
    Failure,
    Job,
    JobError,
    Note,
    Secrets,
    Snapshot,
    Summary,
    connection_defaults,
    traits_of,
)

if TYPE_CHECKING:
    from replay_console.core import Replay

REPORT_EVERY = 0.1  # seconds
SHOWN_BYTES = 32_768  # of each failed or monitored message; the window keeps a thousand of either

Command = methodcaller  # a call of one of Replay's controls


class RunRequest(NamedTuple):
    job: Job
    secrets: Secrets
    first: Sequence[Command]  # if there are any, the run begins paused and runs them first


class RunUpdate(NamedTuple):
    snapshot: Snapshot
    events: list[Event]


def play(pipe: Connection) -> None:
    from replay_console.core import Replay

    request: RunRequest = pipe.recv()
    job = for_private_server(request.job)
    if traits_of(job).uses_standard_input:
        sys.stdin = open(0, closefd=False)  # noqa: SIM115  # multiprocessing put /dev/null in its place
    events: deque[Event] = deque()
    replay = Replay(job, secrets=request.secrets, on_event=events.append, watch_audience=True)
    threading.Thread(target=_listen, args=(pipe, replay, events), daemon=True).start()
    replay.start(paused=bool(request.first))
    try:
        for command in request.first:
            _run_command(command, replay, events)
        while replay.wait(0) is None:
            if (snapshot := replay.snapshot()).state != "done":  # not before the summary is written
                pipe.send(_report(snapshot, events))
            replay.wait(REPORT_EVERY)
        pipe.send(_report(replay.snapshot(), events))
    finally:
        replay.stop()


def send(job: Job, secrets: Secrets, command: Command) -> tuple[Summary, list[str]]:
    """Runs a command that sends by hand. Returns its outcome, and why messages failed."""
    from replay_console.core import Replay

    events: list[Event] = []
    summary = command(Replay(for_private_server(job), secrets=secrets, on_event=events.append))
    return summary, [event.error for event in events if isinstance(event, Failure)]


def _listen(pipe: Connection, replay: "Replay", events: deque[Event]) -> None:
    with suppress(EOFError, OSError):
        while True:
            _run_command(pipe.recv(), replay, events)
    replay.request_stop()  # the window has gone


def _run_command(command: Command, replay: "Replay", events: deque[Event]) -> None:
    try:
        command(replay)
    except JobError as error:
        events.append(Note(str(error), warning=True))


def for_private_server(job: Job) -> Job:
    """A local job comes with the address of the window's server. Any login is meant for some other server."""
    if not job.local:
        return job
    for name in [name for name in os.environ if name.startswith("NATS_")]:
        del os.environ[name]
    return replace(job, **connection_defaults() | {"server": job.server})


def _report(snapshot: Snapshot, events: deque[Event]) -> RunUpdate:
    return RunUpdate(snapshot, [_trimmed(events.popleft()) for _ in range(len(events))])


def _trimmed(event: Event) -> Event:
    return (
        replace(event, data=event.data[:SHOWN_BYTES], prologue=b"") if isinstance(event, Failure) else event
    )
