"""The `replay-console` command, and the list of its subcommands."""

from importlib import import_module
from typing import Any

import click

from replay_console.cli.interrupts import importing
from replay_console.cli.terminal import say
from replay_console.core.errors import ReplayError

_COMMANDS = ("demo", "gui", "play", "inspect", "find", "diff", "record", "serve")


class _Commands(click.Group):
    """Imports a command only when it is asked for, and turns an expected failure into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        with importing():
            return import_module(f"replay_console.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ReplayError as error:
            say(f"error: {error}")
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(
    cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="replay-console", message="%(version)s")
@click.pass_context
def commands(ctx: click.Context) -> None:
    """Plays archive files into NATS. With no command, opens the window.

    \b
    Examples:
      replay-console demo
      replay-console play 'logs/*.jsonl' --subject events.raw --interval 0
      replay-console inspect export.csv.gz
      replay-console record 'orders.>' --out orders.jsonl --duration 5m

    \b
    Shell completion (or zsh_source, fish_source):
      eval "$(_REPLAY_CONSOLE_COMPLETE=bash_source replay-console)"
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(import_module("replay_console.cli.gui").command)
