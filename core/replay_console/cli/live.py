"""The progress line and the playback keys, on a terminal."""

import sys

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from replay_console.cli.keys import Keys, has_keyboard, keyboard
from replay_console.core.job.destinations import output_specs
from replay_console.core.outcome import Snapshot
from replay_console.core.replay import Replay
from replay_console.core.sources.choice import traits_of
from replay_console.core.system.units import SECOND, format_duration, format_size, format_time

_REDRAW_SECONDS = 0.1
_LONG_WAIT_SECONDS = 1.0


def watch(replay: Replay) -> None:
    """Returns when the run ends."""
    job = replay.job
    prints_records = any(spec.traits.prints for spec in output_specs(job))
    keys = Keys(replay)
    if has_keyboard() and (replay.snapshot().rate or replay.snapshot().speed):
        replay.build_index()
    # Records that go to the same terminal would tear the line.
    console = Console(stderr=True, force_interactive=not (prints_records and sys.stdout.isatty()))
    with (
        keyboard(enabled=not traits_of(job).uses_standard_input) as read_key,
        Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live,
    ):
        while replay.wait(0) is None:
            if console.is_interactive:
                live.update(_progress(replay.snapshot(), keys.prompt), refresh=True)
            keys.press(read_key(_REDRAW_SECONDS))


def _progress(now: Snapshot, prompt: str) -> Table:
    figures = [f"{now.summary.success:,} sent"]
    figures += [f"{now.summary.failed:,} failed"] * bool(now.summary.failed)
    figures += [f"{now.flow.messages_per_second:,.0f}/s", f"{format_size(now.flow.bytes_per_second)}/s"]
    if now.seconds_left is not None:
        figures.append(f"{format_duration(max(round(now.seconds_left), 1) * SECOND)} left")
    top = Table.grid(padding=(0, 1))
    bar = ProgressBar(1, now.progress or 0, width=20, pulse=now.progress is None)
    top.add_row(
        bar, "" if now.progress is None else f"{now.progress:4.0%}", Text("  ".join(figures), no_wrap=True)
    )
    lines = Table.grid()
    lines.add_row(top)
    lines.add_row(Text(prompt, no_wrap=True) if prompt else Text(_situation(now), style="dim", no_wrap=True))
    return lines


def _situation(now: Snapshot) -> str:
    words = [now.connection if now.connection == "reconnecting" else now.state, f"record {now.record:,}"]
    words += [] if now.paused_before is None else [f"before {now.paused_before:,}: Space goes on"]
    words += [f"pass {now.pass_number}"] * (now.pass_number > 1)
    words += [] if now.time is None else [format_time(now.time - now.time % SECOND)]
    words += [f"{now.speed:g}x"] if now.speed else [f"{now.rate:,.6g}/s"] if now.rate else ["flat out"]
    if now.waiting >= _LONG_WAIT_SECONDS:
        words.append(f"next in {format_duration(round(now.waiting) * SECOND)}")
    if now.waiting_for:
        words.append(f"waiting for {now.waiting_for}")
    elif behind := max(((lag.pending, name) for name, lag in now.consumers.items()), default=None):
        words.append(f"{behind[1]} {behind[0]:,} behind")
    words += ["nobody is listening"] * now.nobody_listens
    words += [f"p99 {format_duration(now.latency.p99 * SECOND)}"] if now.latency else []
    return "  ".join(words)
