"""`replay-console demo`."""

import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from replay_console.cli.terminal import say
from replay_console.core.errors import ReplayError
from replay_console.resources import resource

if TYPE_CHECKING:
    from replay_console.core import Message

_TERMINAL_SPEED = 90  # the sample's quarter of an hour takes ten seconds


@click.command("demo")
@click.option("--terminal", is_flag=True, help="Play in the terminal, even where there is a display.")
@click.option("--quit", "quit_when_done", is_flag=True, help="Close the window when the sample ends.")
def command(terminal: bool, quit_when_done: bool) -> None:
    """Play the bundled sample into a private server.

    It plays in the window, or in the terminal where there is no display.
    """
    from replay_console.gui.requirements import has_display

    if has_display() and not terminal:
        from replay_console.gui.app import run

        raise SystemExit(run(None, start=False, sample=True, quit_when_done=quit_when_done))
    for name in [name for name in os.environ if name.startswith("NATS_")]:
        del os.environ[name]  # the login for the user's own server does not fit the private one
    say(f"Playing 15 minutes of a made-up web shop into a private server, {_TERMINAL_SPEED} times as fast.")
    received, exit_code = _play_to_a_subscriber()
    _show(received)
    if exit_code:
        raise SystemExit(exit_code)
    if [message.data for message in received] != resource("sample/events.jsonl").read_bytes().splitlines():
        raise ReplayError("what the subscriber received differs from the sample")
    say("They equal the sample's records, byte for byte and in order.", to_stdout=True)
    say("To play your own files: replay-console play 'logs/*.jsonl' --server URL --subject SUBJECT")


def _play_to_a_subscriber() -> tuple[list["Message"], int]:
    """What the subscriber received, and the replay's exit code."""
    from replay_console.cli.play import command as play_command
    from replay_console.core import Job, LocalServer, Message, Recorder, play

    received: list[Message] = []
    with LocalServer() as server, tempfile.TemporaryDirectory() as folder:
        capture = str(Path(folder, "received.jsonl"))
        options = ["--job", resource("sample/job.json"), "--server", server.url, "--speed", _TERMINAL_SPEED]
        with Recorder(capture, "events.>", connection=Job(server=server.url)):
            try:
                play_command(list(map(str, options)))
            except SystemExit as end:
                exit_code = int(end.code or 0)
        play(Job(path=capture, interval="0"), output=received.append)
    return received, exit_code


def _show(received: list["Message"]) -> None:
    lines = [f"A subscriber to events.> received {len(received):,} messages:"]
    first = {message.subject: message.data.decode() for message in reversed(received)}
    for subject, count in Counter(message.subject for message in received).most_common():
        lines.append(f"  {subject!s:<15}{count:>6,}  {first[subject][:52]}...")
    say("\n".join(lines), to_stdout=True)
