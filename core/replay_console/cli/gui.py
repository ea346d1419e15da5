"""`replay-console gui`."""

from pathlib import Path

import click


@click.command("gui")
@click.argument("job", required=False, type=click.Path(path_type=Path))
@click.option("--start", is_flag=True, help="Start the job at once.")
@click.option("--quit", "quit_when_done", is_flag=True, help="Close when the run ends, with its exit code.")
def command(job: Path | None, start: bool, quit_when_done: bool) -> None:
    """Open the window, on a saved JOB if one is named."""
    from replay_console.gui.app import run

    raise SystemExit(run(job, start, quit_when_done=quit_when_done))
