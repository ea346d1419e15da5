"""One run from start to end: open the outputs, play, drain, close, and say how it went."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from copy import copy

from msgspec.structs import replace

from replay_console.core.cursor import Cursor
from replay_console.core.errors import DestinationError, ReplayError
from replay_console.core.events import Event, Note
from replay_console.core.job.files import without_secrets
from replay_console.core.job.secrets import Secrets, split_login
from replay_console.core.outcome import Snapshot, State, Summary
from replay_console.core.outputs.base import OutputContext
from replay_console.core.pacing.clock import Clock
from replay_console.core.pacing.schedule import Schedule
from replay_console.core.run.checkpoint import CheckpointFile
from replay_console.core.run.checkpoint_saver import Keeper
from replay_console.core.run.dead_letters import DeadLetters
from replay_console.core.run.destinations import Lane, make_lanes
from replay_console.core.run.dispatch import Dispatcher
from replay_console.core.run.exit_status import conclude
from replay_console.core.run.ledger import Ledger
from replay_console.core.run.notes import closing_notes, opening_notes
from replay_console.core.run.plan import Plan
from replay_console.core.run.progress import Gauges
from replay_console.core.run.transport import Transport, new_run_id

DRAIN_SECONDS = 4.0  # which leaves one of a stop's five for closing


class Engine:
    """Everything but `__init__` and `snapshot` belongs on the event loop that runs it."""

    def __init__(self, plan: Plan, secrets: Secrets, tell: Callable[[Event], None], clock: Clock) -> None:
        """Raises JobError. Writes nothing and connects nowhere."""
        job = plan.job
        self.plan = plan
        self.error: Exception | None = None
        self._state: State = "idle"
        self._tell = tell
        self._clock = clock
        self._signal: int | None = None
        self._summary: Summary | None = None
        self._work: asyncio.Task[None] | None = None
        self._schedule = Schedule(plan.pace, plan.max_gap)

        checkpoint = None if job.checkpoint is None else CheckpointFile(plan)
        self._saved = saved = checkpoint.saved if checkpoint else None
        self._start = saved.cursor if saved else Cursor(run_id=new_run_id())
        self._dead_letters = DeadLetters(job, saved.dead_letters if saved else None)
        typed_in_url = split_login(job.server or "")[2]
        secrets = secrets if typed_in_url == Secrets() else typed_in_url
        self._context = OutputContext(without_secrets(job), secrets, tell, self._end)
        self.lanes = make_lanes(plan, self._context, saved, self._lose)
        self._ledger = Ledger(
            self.lanes,
            copy(saved.summary) if saved and not job.dry_run else Summary(),
            self._dead_letters,
            tell,
            self._end,
            keeps_place=checkpoint is not None,
            files_end_first=job.sort,
        )
        self._dispatcher = Dispatcher(job, self.lanes, self._ledger, self._end)
        self._keeper = None
        if checkpoint is not None and not job.dry_run:
            self._keeper = Keeper(checkpoint, lambda: self._ledger.confirmed, self._sync)
        self.transport = Transport(plan, self._start, clock)
        self._gauges = Gauges(self._ledger, self.transport, clock)

    async def run(self, on_open: Callable[[], None]) -> Summary:
        """`error` then holds what ended the run early, if anything did."""
        self._gauges.began, self._state = self._clock.now(), "starting"
        if self._saved is not None and self._saved.is_finished:
            self._tell(Note("The checkpoint says that this job is complete, so nothing is sent."))
            return self._conclude(is_complete=True)
        async with AsyncExitStack() as closers:
            self._work = asyncio.create_task(self._open_and_play(closers, on_open))
            await asyncio.wait([self._work])
            self._state = "draining"
            is_complete = self.transport.is_finished and not self._ledger.awaits_answers
            await self._attempt(self._close_books)
        if self._keeper is not None:
            await self._attempt(self._keeper.save, is_finished=is_complete and not self.error, is_synced=True)
        return self._conclude(is_complete)

    def stop(self, drain_seconds: float = DRAIN_SECONDS, by_signal: int = signal.SIGINT) -> None:
        self._signal = self._signal or by_signal
        self.transport.end()
        self._give_up_after(drain_seconds)

    def snapshot(self) -> Snapshot:
        lanes = self.lanes if self._state in ("playing", "draining") else []
        connection = max((lane.output.connection for lane in lanes if not lane.is_left_behind), default="")
        return self._gauges.snapshot(self._state, self._summary or self._gauges.summary(), connection)

    async def _open_and_play(self, closers: AsyncExitStack, on_open: Callable[[], None]) -> None:
        if self._signal is None:
            await self._attempt(self._open, closers)
        if self.error is None and self._signal is None:
            self._state = "playing"
            on_open()
            closers.callback(asyncio.create_task(self._attempt(self._gauges.watch, self._tell)).cancel)
            if self._keeper is not None:
                closers.callback(asyncio.create_task(self._attempt(self._keeper.keep)).cancel)
            await self._attempt(self._play)
            self._state = "draining"
            await self._dispatcher.drain()

    async def _open(self, closers: AsyncExitStack) -> None:
        job = self.plan.job
        closers.callback(self.transport.close)
        self.transport.begin()
        if job.local and not job.dry_run and any(spec.is_nats for spec in self.plan.specs):
            self._start_local_server(closers)
        for note in await asyncio.to_thread(opening_notes, self.plan, self.lanes, self._saved):
            self._tell(note)
        # Servers first: if one is out of reach, no file has been made that the next try would trip over.
        for lane in sorted(self.lanes, key=lambda lane: not lane.output.spec.is_nats):
            closers.push_async_callback(self._attempt, lane.output.close)
            try:
                lane.state = await lane.output.open()
            except DestinationError as error:
                self._lose(lane, error)
            if self.error is not None:
                return
        self._dead_letters.open()
        closers.push_async_callback(self._attempt, asyncio.to_thread, self._dead_letters.close)
        if self._keeper is not None:  # the run's id must be on disk before a message carries it
            self._ledger.keep_place(lambda: self._start)
            await self._keeper.save()

    def _start_local_server(self, closers: AsyncExitStack) -> None:
        from replay_console.core.nats.local_server import LocalServer

        server = LocalServer()
        closers.callback(server.stop)
        url = server.start()
        context = copy(self._context)
        context.job = replace(context.job, server=url)
        self.lanes[:] = make_lanes(self.plan, context, self._saved, self._lose)

    async def _play(self) -> None:
        job, transport = self.plan.job, self.transport
        while (piece := await transport.next_piece(self._dispatcher.most_rows)) is not None:
            piece = self.plan.pipeline.at_send(piece, self._clock.wall_time())
            if job.dry_run:
                self._schedule.add(piece)
            await self._dispatcher.send(piece, f"{transport.run_id}.{transport.lap:x}")
            if piece.checkpoint_first and self._keeper is not None:
                await self._dispatcher.drain()
                await self._keeper.save()

    async def _sync(self) -> None:
        for lane in self.lanes:
            if lane.counts.error is None:
                await lane.output.sync()
        await asyncio.to_thread(self._dead_letters.sync)

    async def _close_books(self) -> None:
        self._ledger.close()
        if self._keeper is not None and self._ledger.confirmed is not None:
            await self._sync()

    async def _attempt(
        self, step: Callable[..., Awaitable[object]], *args: object, **options: object
    ) -> None:
        """A step that fails ends the run, and the steps that wind it down still happen."""
        try:
            await step(*args, **options)
        except Exception as error:
            self._end(error)

    def _lose(self, lane: Lane, error: DestinationError) -> None:
        self._dispatcher.lose(lane, error)

    def _end(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            self.transport.stop()
            self._give_up_after(DRAIN_SECONDS)

    def _give_up_after(self, drain_seconds: float) -> None:
        if self._work is not None:
            delay = 0 if self._state == "starting" else drain_seconds
            asyncio.get_running_loop().call_later(delay, self._work.cancel)

    def _conclude(self, is_complete: bool) -> Summary:
        job, summary, error = self.plan.job, self._gauges.summary(), self.error
        if error is not None and not isinstance(error, ReplayError):
            error = ReplayError(f"internal error: {error!r}")
        found_any = bool(self._saved or self.transport.record or self._ledger.records_read or job.limit == 0)
        stopped_by = None if is_complete and not job.follow else self._signal
        conclude(summary, job, error, stopped_by, found_any or summary.total > 0)
        for note in closing_notes(self.plan, summary, self.lanes, self._schedule):
            self._tell(note)
        self._summary, self._state = summary, "done"
        return summary
