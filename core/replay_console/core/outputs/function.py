"""Hands each message to a Python function."""

import inspect
import time
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.job.model import OutputSpec
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.blocking import Abandoned, BlockingOutput

_DELIVERY_SECONDS = 0.02


class Message(Struct, frozen=True):
    data: bytes
    subject: str | None  # where the record has one, as a captured message does
    headers: list[tuple[str, str]]
    time: int | None  # nanoseconds since 1970, where the job reads times
    file: str
    line: int


class FunctionOutput(BlockingOutput):
    """Calls `function` in order, on a thread of its own. An exception fails that record."""

    most_bytes = 0  # the function may be slow, and a pause or a stop should not find much queued
    most_rows = 1

    def __init__(
        self, spec: OutputSpec, context: OutputContext, function: Callable[[Message], object]
    ) -> None:
        super().__init__(spec, context)
        if inspect.iscoroutinefunction(function) or not callable(function):
            raise JobError("an output must be a plain function, which is called with each message")
        self._function = function

    def describe(self) -> str:
        return f"{getattr(self._function, '__qualname__', type(self._function).__name__)}()"

    def work_for(self, delivery: Delivery) -> Callable[[], None]:
        return partial(self._call_with_each, delivery)

    def _call_with_each(self, delivery: Delivery) -> None:
        began = time.perf_counter()
        for index in range(len(delivery.batch)):
            if self.is_closing:
                raise Abandoned
            delivery.sent = index + 1
            try:
                self._function(_message(delivery.batch, index))
            except BaseException as error:  # pytest.fail and sys.exit must not end the thread
                delivery.refused[index] = f"{type(error).__name__}: {error}"
            delivery.answered = index + 1
        affordable = len(delivery.batch) * _DELIVERY_SECONDS / max(time.perf_counter() - began, 1e-6)
        self.most_rows = max(1, int(min(affordable, 2 * self.most_rows)))


def _message(batch: Batch, index: int) -> Message:
    subject = batch.subjects[index] if batch.subjects else None
    return Message(
        batch.payloads[index],
        None if subject is None else subject.decode(errors="surrogateescape"),
        batch.header_fields(index),
        batch.time(index),
        batch.origins[index].name,
        batch.lines[index],
    )
