"""Standard output."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

from replay_console.core.archive.paths import refuse_own_standard_output
from replay_console.core.batch import Batch
from replay_console.core.job.model import OutputSpec
from replay_console.core.job.ports import Traits
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.blocking import BlockingOutput, WorkThread
from replay_console.core.outputs.sink import Sink
from replay_console.core.serializers.choice import serializer_for


class _ConsoleThread(WorkThread):
    """All console outputs share one, so their lines stay whole and in the order in which they were sent."""

    def release(self) -> None:
        pass


_console_thread = cache(_ConsoleThread)


class ConsoleOutput(BlockingOutput):
    """What is printed cannot be taken back, so a resumed run prints a document of its own."""

    traits = Traits(is_paced=False, prints=True)
    is_pipe = True
    _sink: Sink

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        refuse_own_standard_output(context.job)
        self._serializer = serializer_for(spec.format)()

    def describe(self) -> str:
        return "standard output"

    def work_thread(self) -> WorkThread:
        return _console_thread()

    def begin(self) -> None:
        self._sink = Sink.standard_output()
        self._sink.write(self._serializer.head)

    def screen(self, batch: Batch) -> Mapping[int, str]:
        return self._serializer.screen(batch)

    def work_for(self, delivery: Delivery) -> Callable[[], Any]:
        return partial(self._write, self._serializer.encode_in_pieces(delivery.batch))

    def _write(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self._sink.write(piece)

    def end(self) -> None:
        if not self.has_failed:
            self._sink.write(self._serializer.foot)
