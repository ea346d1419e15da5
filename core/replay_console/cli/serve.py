"""`replay-console serve`."""

import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from replay_console.cli.interrupts import on_stop_signals
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.system.storing import locked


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
    store = store or user_data_path("replay-console") / "streams"
    server = LocalServer(port, store)
    with ExitStack() as closers:
        try:
            store.mkdir(parents=True, exist_ok=True)
            closers.enter_context(locked(store / "serve"))  # two servers would mix up their streams' files
        except BlockingIOError:
            raise JobError(
                f"another server keeps its streams in {store}; give this one its own --store"
            ) from None
        except OSError as error:
            raise JobError(f"cannot keep streams in {store}: {error.strerror}") from None
        closers.callback(server.stop)
        with suppress(KeyboardInterrupt):
            print(server.start(), flush=True)
            server.wait()
            raise DestinationError("nats-server ended by itself")
