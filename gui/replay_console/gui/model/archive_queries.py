"""Asks about a job's archive in another process, with the login that its source needs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from replay_console.core import (
    Job,
    Secrets,
    connection_defaults,
    options,
    options_affecting,
    options_in,
    traits_of,
)
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.processes.query_process import Answer, QueryProcess


class ArchiveQueries:
    """Each function takes the job first, and `secrets` by name."""

    def __init__(self, draft: Draft, connections: Connections, *, is_urgent: bool = False) -> None:
        self._draft, self._connections = draft, connections
        self.process = QueryProcess(is_urgent=is_urgent)
        self._tasks: list[LatestTask] = []

    def new_task(self) -> LatestTask:
        """For work that uses the process, so that `close` can cancel it."""
        self._tasks.append(task := LatestTask())
        return task

    async def ask(self, function: Callable[..., Answer], job: Job, *arguments: Any) -> Answer:
        return await self.process.ask(await self._call(function, job, arguments))

    async def follow(
        self,
        on_answer: Callable[[Answer], object],
        function: Callable[..., Iterator[Answer]],
        job: Job,
        *arguments: Any,
    ) -> None:
        await self.process.follow(await self._call(function, job, arguments), on_answer)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
            await task.ended()
        await self.process.finish()

    async def _call(
        self, function: Callable[..., Answer], job: Job, arguments: tuple[Any, ...]
    ) -> Callable[[], Answer]:
        await self._draft.typing_paused()
        secrets = Secrets()
        if job.reads_streams:
            await self._draft.address_typed.wait()  # a half-typed address must not get a password
        if traits_of(job).uses_job_connection:
            job, secrets = await self._connections.login_for(job)
        return partial(function, job, *arguments, secrets=secrets)


def source_of(job: Job) -> Job:
    """The part of a job that decides its records and their numbers."""
    names = {"sort", "follow", *options_affecting("records", "times")}
    names |= {*options_in("source")} & {*options_affecting("sending")}
    names |= connection_defaults().keys() if traits_of(job).uses_job_connection else set()
    return Job(path=job.paths, **job.given(names - {"checkpoint"}))


def messages_of(job: Job) -> Job:
    """The part of a job that also decides what is made of the records, and where that goes."""
    names = [
        name
        for name, option in options().items()
        if (option.about.effect == "messages" and not option.about.is_written)
        or option.about.group in ("shape", "destination")
        or name == "retime"
    ]
    return replace(source_of(job), ports=job.ports, **job.given([*names, "server", "local", "context"]))
