"""`replay-console serve`."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from replay_console.cli.interrupts import on_stop_signals
from replay_console.core.errors import DestinationError


@click.command("serve")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=4222,
    metavar="N",
    help="0 picks a free one. Default: 4222.",
)
@click.option(
    "--store",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where its streams are kept. Default: your data folder.",
)
def command(port: int, store: Path | None) -> None:
    """Run a local nats-server with JetStream, on loopback only.

    Prints its URL once it is ready, and runs until stopped. Its streams outlast it.
    """
    from platformdirs import user_data_path

    from replay_console.core.nats.local_server import LocalServer

    on_stop_signals(signal.default_int_handler)
    server = LocalServer(port, store or user_data_path("replay-console") / "streams")
    try:
        with suppress(KeyboardInterrupt):
            print(server.start(), flush=True)
            server.wait()
            raise DestinationError("nats-server ended by itself")
    finally:
        server.stop()
