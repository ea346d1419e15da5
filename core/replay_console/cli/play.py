"""`replay-console play`."""

import signal
import sys
from typing import TYPE_CHECKING, Any

import click

from replay_console.cli.options import GroupedCommand, given, job_options
from replay_console.cli.report import Report
from replay_console.core.errors import DestinationError
from replay_console.core.job.model import Job
from replay_console.core.job.overrides import override

if TYPE_CHECKING:
    from replay_console.core.replay import Replay

_EPILOG = """\b
On a terminal: Space pauses, . steps, + and - change the pace,
the arrow keys seek, g goes to a time or record, q stops.

\b
Exit codes:
  0         everything was delivered
  1         some records or files failed
  2         the job is wrong; nothing was sent
  3         the destination was unreachable, refused us, or was lost
  130, 143  stopped by SIGINT or SIGTERM
"""


@click.command("play", cls=GroupedCommand, epilog=_EPILOG)
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="PATH...")
@click.option(
    "--job", "job_file", type=click.Path(), metavar="FILE", help="A saved job; options override it."
)
@job_options()
def command(paths: tuple[str, ...], job_file: str | None, **options: Any) -> None:
    """Replay archives with no window.

    A PATH is a file, a folder, a glob (** too), or - for standard input.

    \b
    Examples:
      replay-console play 'logs/*.jsonl' --interval 0
      replay-console play 'logs/*.gz' --timestamp ts --speed 10 \\
          --from 2026-01-15T02:10:00Z --to 2026-01-15T02:25:00Z
      replay-console play orders.csv --subject 'orders.{country}' --create-stream ORDERS
      replay-console play --job nightly.json --expect 5000 --summary -
    """
    from replay_console.core.job.files import load_job
    from replay_console.core.replay import Replay

    job = override(load_job(job_file) if job_file else Job(), **given(options))
    if paths:
        job = override(job, path=list(paths))
    report = Report(job)
    replay = Replay(job, on_event=report.tell)
    _run(replay)
    summary = replay.snapshot().summary
    report.conclude(summary)
    raise SystemExit(summary.exit_code)


def _run(replay: "Replay") -> None:
    replay.initialize()
    for stopper in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopper, lambda number, _: replay.request_stop(by_signal=number))
    try:
        replay.start()
    except DestinationError:
        return  # the summary says why
    if sys.stderr.isatty() and replay.wait(0.2) is None:
        from replay_console.cli.live import watch

        watch(replay)
    while replay.wait(0.5) is None:  # on Windows, only a wait that ends lets a signal through
        pass
