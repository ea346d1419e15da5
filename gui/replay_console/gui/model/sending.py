"""Sends chosen records, or one edited message, once to the job's destination. No run is affected."""

from functools import partial

from replay_console.core import output_specs, units
from replay_console.gui.model import wording
from replay_console.gui.model.archive_index import ArchiveIndex
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.notices import Notices
from replay_console.gui.processes import engine
from replay_console.gui.processes.engine import Command
from replay_console.gui.processes.query_process import QueryProcess


class Sending:
    def __init__(
        self, index: ArchiveIndex, archive: ArchiveInfo, connections: Connections, notices: Notices
    ) -> None:
        self._index, self._archive, self._connections, self._notices = index, archive, connections, notices
        self._sending = LatestTask()

    def destination(self, subject: str | None = None) -> str:
        """Where a message would go, in words. `subject` stands in for the job's."""
        job = self._index.job
        outputs = [output for output in output_specs(job) if output.traits.is_paced or output.traits.prints]
        places = (
            (output.is_nats and subject) or self._archive.destination(job, output) for output in outputs
        )
        server = f" at {self._connections.describe(job)}" if any(output.is_nats for output in outputs) else ""
        return (", ".join(dict.fromkeys(places)) or "nowhere") + server

    def send(self, command: Command, subject: str | None = None) -> None:
        """`command` calls `send_records` or `send_message` of a Replay."""
        if self._sending.is_busy:
            self._notices.tell("The last send has not finished, so this one was not made.", "warning")
        else:
            self._sending.start(self._send(command, subject))

    async def close(self) -> None:
        await self._sending.ended()

    async def _send(self, command: Command, subject: str | None) -> None:
        process, destination = QueryProcess(is_urgent=True), self.destination(subject)
        with self._notices.on_failure("Nothing was sent"):
            login = self._connections.login_for(self._index.job)
            self._notices.show(f"Sending to {destination}…", "info")
            summary, causes = await process.ask(partial(engine.send, *await login, command))
            text = f"Sent {units.counted(summary.success, 'message')} to {destination}."
            others = {
                "failed": summary.failed,
                "unconfirmed": summary.unconfirmed,
                "filtered out": summary.filtered,
            }
            text += "".join(f" {count:,} {what}." for what, count in others.items() if count)
            cause = summary.error or next(iter(causes), "")
            if summary.status == "dry-run":
                text = "Nothing was sent, since the job is a dry run."
            self._notices.tell(
                f"{text} {wording.sentence(cause)}" if cause else text,
                "bad" if cause else "good" if summary.success else "warning",
            )
        process.close()
