"""`replay-console record`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from replay_console.cli.interrupts import on_stop_signals
from replay_console.cli.options import GroupedCommand, given, job_options
from replay_console.cli.terminal import say
from replay_console.core.job.model import Job, connection_defaults
from replay_console.core.system.units import SECOND, counted, format_duration, format_size

if TYPE_CHECKING:
    from replay_console.core.recording.recorder import Recorder, Recording

_CONNECTION = [name for name in connection_defaults() if name != "local"]
_EPILOG = """\b
Exit codes:
  0         nothing was dropped
  1         the capture has a gap, or --expect was not met
  2         an option is wrong
  3         the server or the file was unreachable, refused us, or was lost
  130, 143  stopped by SIGINT or SIGTERM before the end that an option set
"""


@click.command("record", cls=GroupedCommand, epilog=_EPILOG)
@click.argument("subject", nargs=-1)
@click.option(
    "--out",
    required=True,
    type=click.Path(readable=False),
    metavar="FILE",
    help="The capture, compressed by extension; - for standard output.",
)
@click.option("--stream", metavar="NAME", help="Record what this stream holds, without consuming it.")
@click.option("--limit", type=int, metavar="N", help="End after N messages.")
@click.option("--duration", metavar="D", help="End after this long, such as 90s or 5m.")
@click.option("--to-end", is_flag=True, help="End at the stream's last message, instead of waiting for more.")
@click.option("--until-idle", metavar="D", help="End once no message has arrived for this long.")
@click.option("--from", "from_", metavar="TIME", help="Record the messages from this time on.")
@click.option("--to", metavar="TIME", help="Record the messages before this time, and then end.")
@click.option("--timezone", metavar="ZONE", default="UTC", help="The zone of those times. Default: UTC.")
@click.option("--mask", metavar="FIELD,...", multiple=True, help="Replace these fields by pseudonyms.")
@click.option("--drop-header", metavar="NAME", multiple=True, help="Leave this header out. Repeatable.")
@click.option("--expect", type=int, metavar="N", help="Exit 1 unless exactly N messages were recorded.")
@click.option("--summary", metavar="FILE", help="Write the outcome as JSON; - for standard output.")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@job_options(*_CONNECTION)
def command(**values: Any) -> None:
    """Capture live traffic, or a stream, for `play`.

    \b
    Examples:
      replay-console record 'orders.>' --out orders.jsonl.gz --duration 5m
      replay-console record orders.priced 'alerts.*' --out got.jsonl --until-idle 2s --expect 200
      replay-console record --stream ORDERS --to-end --out orders.jsonl
      replay-console play orders.jsonl --server nats://staging:4222
    """
    from replay_console.core.recording.recorder import Recorder

    connection = Job(**given({name: values.pop(name) for name in _CONNECTION}))
    recorder = Recorder(**values, connection=connection, on_note=lambda note: say(note.text))
    on_stop_signals(lambda number, _: recorder.request_stop(by_signal=number))
    recorder.start()
    outcome = _watch(recorder, shows_counts=values["out"] != "-")
    if outcome.error is not None:
        say(f"error: {outcome.error}")
    say(f"Recorded {_counts(outcome)}.")
    raise SystemExit(outcome.exit_code)


def _watch(recorder: "Recorder", *, shows_counts: bool) -> "Recording":
    if not (shows_counts and sys.stderr.isatty()):
        while (outcome := recorder.wait(0.5)) is None:  # on Windows, only a wait that ends lets a signal in
            pass
        return outcome
    from rich.console import Console

    with Console(stderr=True).status("") as status:
        while (outcome := recorder.wait(0.25)) is None:
            status.update(f"{_counts(recorder.snapshot())}; Ctrl-C stops")
    return outcome


def _counts(recording: "Recording") -> str:
    gaps = f"; messages may have been dropped in {counted(recording.gaps, 'gap')}" * bool(recording.gaps)
    length = format_duration(recording.seconds * SECOND)
    return f"{counted(recording.recorded, 'message')} ({format_size(recording.bytes)}) in {length}{gaps}"
