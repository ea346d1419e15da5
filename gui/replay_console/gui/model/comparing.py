"""Compares two sets of messages for the Compare tab, in a process of its own."""

from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from replay_console.core import Comparison, Job, ReplayError, Secrets, connection_defaults, diff, traits_of
from replay_console.gui.model import wording
from replay_console.gui.model.archive_queries import ArchiveQueries, messages_of
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.signal import Signal

LISTED = 200  # differences of each kind


class Choices(Struct, frozen=True):
    """As typed. A side that is left empty comes from the job."""

    expected: str = ""
    actual: str = ""
    key: str = ""
    ignore: str = ""
    unordered: bool = False


class Comparing:
    def __init__(self, draft: Draft, connections: Connections, queries: ArchiveQueries) -> None:
        self._draft, self._connections = draft, connections
        self._process, self._task = queries.process, queries.new_task()
        self.choices = Choices()
        self.result: Comparison | None = None
        self.error = ""
        self.is_running = False
        self.changed = Signal()

    def choose(self, **values: Any) -> None:
        """The last result goes, since it would seem to answer the new choices."""
        self.choices = replace(self.choices, **values)
        self.cancel()

    def ignore(self, field: str) -> None:
        self.choose(ignore=", ".join(filter(None, [self.choices.ignore.strip(", "), field])))
        self.start()

    def start(self) -> None:
        self._task.start(self._compare(self.choices, self._draft.job))
        self._show(is_running=True)

    def cancel(self) -> None:
        self._task.cancel()
        self._show()

    async def _compare(self, choices: Choices, job: Job) -> None:
        try:
            sides = [_side(choices.expected, job), _side(choices.actual or job.capture_to or "", job)]
            if not (sides[0].paths and (choices.actual or job.capture_to)):
                raise ReplayError("choose what to compare on both sides")
            secrets = Secrets()
            for at, side in enumerate(sides):
                if traits_of(side).uses_job_connection:
                    sides[at], secrets = await self._connections.login_for(side)
            call = partial(
                diff,
                *sides,
                key=choices.key.strip() or None,
                ignore=choices.ignore,
                unordered=choices.unordered,
                described=LISTED,
                secrets=secrets,
            )
            self._show(result=await self._process.ask(call))
        except ReplayError as error:
            self._show(error=wording.sentence(str(error)))

    def _show(self, *, result: Comparison | None = None, error: str = "", is_running: bool = False) -> None:
        self.result, self.error, self.is_running = result, error, is_running
        self.changed.emit()


def _side(path: str, job: Job) -> Job:
    """With no path, the messages that the job makes of its archive."""
    if not path.strip():
        return replace(messages_of(job), follow=False, from_end=False, retime=False)
    side = Job(path=path.strip())
    return replace(side, **job.given(connection_defaults())) if side.reads_streams else side
