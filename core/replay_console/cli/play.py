"""`replay-console play`."""

import gc
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from replay_console.cli.interrupts import importing, on_stop_signals
from replay_console.cli.options import GroupedCommand, given, job_options
from replay_console.cli.report import RunReporter
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.job.model import Job
from replay_console.core.job.overrides import override

if TYPE_CHECKING:
    from replay_console.core.replay import Replay

_GIVE_UP_SECONDS = 8  # after a signal; even the summary can be stuck in a pipe that nobody reads
_COMMON = (
    "server", "subject", "jetstream", "create_stream", "out", "interval", "rate", "timestamp", "speed",
    "from_", "to", "where", "limit", "follow", "checkpoint", "expect", "dry_run",
)  # fmt: skip
_EPILOG = """\b
On a terminal: Space pauses, . steps, + and - change the pace,
the arrow keys seek, g goes to a time or record, q stops.

\b
Exit codes:
  0         everything was delivered
  1         some records or files failed, or a check did
  2         the job is wrong; nothing was sent
  3         the destination was unreachable, refused us, or was lost
  130, 143  stopped by SIGINT or SIGTERM; 129 by SIGHUP
"""


@click.command("play", cls=GroupedCommand, epilog=_EPILOG, common=_COMMON)
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="PATH...")
@click.option(
    "--job", "job_file", type=click.Path(), metavar="FILE", help="A saved job; options override it."
)
@job_options()
def command(paths: tuple[str, ...], job_file: str | None, **options: Any) -> None:
    """Replay archives with no window.

    A PATH is a file, a folder, a glob (** too), - for standard input, stream:NAME, or an s3://, gs://,
    az:// or https:// address.

    \b
    Examples:
      replay-console play 'logs/*.jsonl' --interval 0
      replay-console play 'logs/*.gz' --timestamp ts --speed 10 \\
          --from 2026-01-15T02:10:00Z --to 2026-01-15T02:25:00Z
      replay-console play orders.csv --subject 'orders.{country}' --create-stream ORDERS
      replay-console play --job nightly.json --expect 5000 --summary -
    """
    with importing():
        from replay_console.core.job.files import load_job
        from replay_console.core.replay import Replay
        from replay_console.core.run.outcome_files import remove_outcome, write_refusal

    typed = given(options) | ({"path": list(paths)} if paths else {})
    job = override(Job(), **typed)
    try:
        if job_file is not None:
            job = override(load_job(job_file), **typed)
        if job.pause_when is not None and not job.dry_run:
            _require_keyboard(job)
        report = RunReporter(job)
        replay = Replay(job, on_event=report.tell, watch_audience=sys.stderr.isatty())
        remove_outcome(job)
        _run(replay)
    except JobError as error:
        write_refusal(job, error)
        raise
    summary = replay.snapshot().summary
    report.conclude(summary)
    gc.freeze()  # the collection at exit would take a tenth of a short run
    raise SystemExit(summary.exit_code)


def _require_keyboard(job: Job) -> None:
    from replay_console.cli.keys import has_keyboard
    from replay_console.core.sources.choice import traits_of

    if not (sys.stderr.isatty() and has_keyboard()) or traits_of(job).uses_standard_input:
        raise JobError("--pause-when needs a Unix terminal, so that Space can resume the run", "pause_when")


def _run(replay: "Replay") -> None:
    def stop(number: int, _: object) -> None:
        replay.request_stop(by_signal=number)
        forced_exit = threading.Timer(_GIVE_UP_SECONDS, os._exit, [128 + number])
        forced_exit.daemon = True
        forced_exit.start()

    replay.initialize()
    on_stop_signals(stop)
    try:
        replay.start()
    except DestinationError:
        return  # the summary says why
    is_watched = not replay.job.quiet or replay.job.pause_when is not None
    if is_watched and sys.stderr.isatty() and replay.wait(0.2) is None:
        from replay_console.cli.live import watch

        with suppress(OSError):  # the terminal has gone
            watch(replay)
    while replay.wait(0.5) is None:  # on Windows, only a wait that ends lets a signal through
        pass
