"""Runs one coroutine on an event loop with a thread of its own."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from replay_console.core.errors import ReplayError

T = TypeVar("T")

_MOST_AHEAD = 4  # items
_TICK = 0.1  # seconds


class LoopThread:
    """Every method may be called from any thread."""

    def __init__(
        self, name: str, new_loop: Callable[[], asyncio.AbstractEventLoop] = asyncio.new_event_loop
    ) -> None:
        self.error: BaseException | None = None  # what the coroutine raised
        self.done = threading.Event()
        self._name = name
        self._new_loop = new_loop
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._is_ready = False
        self._ready_or_done = threading.Event()

    @property
    def is_started(self) -> bool:
        return self._loop is not None

    @property
    def can_be_awaited(self) -> bool:
        """False before the start, and on the thread itself, which would wait for ever."""
        return self.is_started and threading.current_thread() is not self._thread

    def start(self, main: Callable[[], Awaitable[object]]) -> None:
        if self.is_started:
            raise ReplayError(f"a {self._name} runs once; make a new one")
        self._loop = loop = self._new_loop()
        self._thread = threading.Thread(target=self._run, args=(loop, main), name=self._name, daemon=True)
        self._thread.start()

    def mark_ready(self) -> None:
        self._is_ready = True
        self._ready_or_done.set()

    def wait_until_ready(self) -> bool:
        """False if the coroutine ended without calling `mark_ready`."""
        self._ready_or_done.wait()
        return self._is_ready

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the coroutine has ended. An error that is no ReplayError is a bug, and is raised here."""
        if not self.is_started:
            raise ReplayError(f"the {self._name} was never started")
        if not self.done.wait(timeout):
            return False
        if self.error is not None and not isinstance(self.error, ReplayError):
            raise self.error
        return True

    def call(self, function: Callable[..., object], *args: object) -> None:
        """Call it soon on the loop. Before the start it is called at once, and after the end not at all."""
        if self._loop is None:
            function(*args)
        else:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(function, *args)

    def _run(self, loop: asyncio.AbstractEventLoop, main: Callable[[], Awaitable[object]]) -> None:
        try:
            loop.run_until_complete(main())
        except (Exception, asyncio.CancelledError) as error:
            self.error = error
        finally:
            # Unlike asyncio.run, this does not wait for a thread that is stuck on a pipe or a disk.
            if tasks := asyncio.all_tasks(loop):
                for task in tasks:
                    task.cancel()
                loop.run_until_complete(asyncio.wait(tasks, timeout=0.2))
            loop.close()
            self.done.set()
            self._ready_or_done.set()


class Emit(Generic[T]):
    """How a coroutine hands items to `produce_on_thread`."""

    def __init__(self) -> None:
        self.items: SimpleQueue[T | None] = SimpleQueue()
        self.was_taken = asyncio.Event()

    async def __call__(self, item: T) -> None:
        """Waits while the other thread is several items behind."""
        self.now(item)
        while self.items.qsize() >= _MOST_AHEAD:
            self.was_taken.clear()
            await self.was_taken.wait()

    def now(self, item: T) -> None:
        self.items.put(item)


def produce_on_thread(produce: Callable[[Emit[T]], Awaitable[None]]) -> Generator[T | None]:
    """Yield what the coroutine emits, and None after each tenth of a second in which it emits nothing."""
    thread, emit, has_ended = LoopThread("producer"), Emit[T](), threading.Event()
    tasks: list[asyncio.Future[None]] = []

    async def main() -> None:
        tasks.append(asyncio.ensure_future(produce(emit)))
        thread.mark_ready()
        try:
            await tasks[0]
        finally:
            has_ended.set()
            emit.items.put(None)

    thread.start(main)
    thread.wait_until_ready()
    try:
        while not (has_ended.is_set() and emit.items.empty()):
            try:
                item = emit.items.get(timeout=_TICK)
            except Empty:
                item = None
            thread.call(emit.was_taken.set)
            yield item
        tasks[0].result()
    finally:
        thread.call(tasks[0].cancel)
        thread.done.wait(1)


def run_on_thread(coroutine: Awaitable[T]) -> T:
    """Block until it has returned. Unlike asyncio.run, this also works where a loop is running."""

    async def produce(emit: Emit[tuple[T]]) -> None:
        emit.now((await coroutine,))

    ((result,),) = filter(None, produce_on_thread(produce))
    return result
