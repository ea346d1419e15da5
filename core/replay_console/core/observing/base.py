"""What the engine asks of an observer. Most runs observe nothing, and load no more than this."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from replay_console.core.batch import Batch
from replay_console.core.events import Note
from replay_console.core.outcome import Summary
from replay_console.core.outputs.base import Output

Drain = Callable[[], Awaitable[None]]  # waits until the outputs have confirmed all that was sent


class Observer:
    """Lives on the engine's event loop. Any thread may call `add_to` and `live_figures`."""

    is_unfinished = False  # a stop or the timeout has cut the waits short

    async def before_outputs_open(self) -> None:
        """Raises JobError or DestinationError."""

    async def before_first_message(self) -> None:
        """Raises DestinationError."""

    async def room(self, most_rows: int, drain: Drain, is_paused: Callable[[], bool]) -> int:
        """Wait until more may be sent, and say how many. Raises ReplayError if that takes too long."""
        return most_rows

    async def before_sending(self) -> None:
        """A piece is due, and is sent once this returns."""

    def on_send(self, output: Output, batch: Batch) -> None:
        """The output is about to get these messages."""

    async def after_last_message(self, drain: Drain) -> None:
        await drain()

    def stop(self, grace_seconds: float = 0.0) -> None:
        """End any hold now, and the waits after the last message within `grace_seconds`."""

    async def sync(self) -> None:
        """It is called before each checkpoint."""

    async def close(self) -> None:
        """It is also called after a failure."""

    def add_to(self, summary: Summary) -> Summary:
        return summary

    def live_figures(self, summary: Summary) -> dict[str, Any]:
        """Fields of a snapshot."""
        return {}

    def checks(self, summary: Summary) -> Iterable[tuple[str, str | None]]:
        """Each thing that the job asked it to observe, with why it failed or with None."""
        return ()

    def warnings(self) -> Iterable[Note]:
        return ()
