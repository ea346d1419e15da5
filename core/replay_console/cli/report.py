"""Tells the user of a run's problems and of its end, without flooding the log."""

from replay_console.cli.terminal import say
from replay_console.core.events import Event, FileReport, Note
from replay_console.core.job.model import Job
from replay_console.core.observing.report import describe_observations
from replay_console.core.outcome import Summary
from replay_console.core.system.units import SECOND, counted, format_duration, format_size

_MOST_PROBLEMS = 50
_NOTABLY_LATE = 0.1  # seconds


class RunReporter:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._problems = 0

    def tell(self, event: Event) -> None:
        if isinstance(event, Note):
            if self._job.quiet and not event.warning:
                return
            is_result = self._job.dry_run and self._job.summary != "-" and not event.warning
            say(f"warning: {event}" if event.warning else event.text, to_stdout=is_result)
        elif event.error is not None:
            self._problems += 1
            if self._problems <= _MOST_PROBLEMS or isinstance(event, FileReport):
                say(str(event))
            elif self._problems == _MOST_PROBLEMS + 1:
                place = self._job.dead_letters or "--dead-letters FILE"
                say(f"Further failed records are only counted; {place} keeps every one.")

    def conclude(self, summary: Summary) -> None:
        for line in (summary.error or "").splitlines():
            say(f"error: {line}")
        if self._job.quiet and not (summary.exit_code or summary.failed):
            return
        if summary.status == "dry-run":
            if summary.failed:
                say(f"{counted(summary.failed, 'record')} would fail.")
        elif not _was_pipe_closed(summary) and (
            summary.status != "failed" or summary.total + summary.unconfirmed
        ):
            for line in (_summary_line(summary), *describe_observations(self._job, summary)):
                say(line)


def _was_pipe_closed(summary: Summary) -> bool:
    """As when it was piped into `head`."""
    return summary.status == "stopped" and all(counts.error for counts in summary.outputs.values())


def _summary_line(summary: Summary) -> str:
    sent = f"{counted(summary.success, 'message')} ({format_size(summary.bytes)})"
    line = f"{summary.status.capitalize()}: {sent} delivered in {format_duration(summary.seconds * SECOND)}"
    for count, what in (
        (summary.failed, "failed"),
        (summary.unconfirmed, "unconfirmed"),
        (summary.filtered, "filtered"),
        (summary.resent, "resent"),
        (summary.out_of_order, "out of order"),
        (summary.evicted, "evicted"),
        (summary.unstamped, "with no stamp"),
    ):
        line += f", {count:,} {what}" if count else ""
    if summary.failed_files:
        line += f", {counted(summary.failed_files, 'file')} failed"
    if summary.faults:
        counts = ", ".join(f"{kind} {count:,}" for kind, count in summary.faults.items())
        line += f", with deliberate faults ({counts})"
    if summary.max_lateness >= _NOTABLY_LATE:
        line += f", up to {format_duration(summary.max_lateness * SECOND)} late"
    return line + "."
