"""One run from start to end: open the outputs, play, drain, close, and say how it went."""

import asyncio
import signal
from bisect import bisect_left
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from copy import copy

from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor
from replay_console.core.errors import DestinationError, ReplayError
from replay_console.core.events import Event, Note
from replay_console.core.job.files import without_secrets
from replay_console.core.job.secrets import Secrets, split_login
from replay_console.core.observing.base import Observer
from replay_console.core.outcome import Snapshot, Summary
from replay_console.core.outputs.base import OutputContext
from replay_console.core.pacing.choice import pace_of
from replay_console.core.pacing.clock import Clock
from replay_console.core.pacing.schedule import Schedule
from replay_console.core.run.checkpoint import CheckpointFile
from replay_console.core.run.checkpoint_saver import CheckpointSaver
from replay_console.core.run.confirmations import Confirmations, Confirmed
from replay_console.core.run.destinations import Destination, make_destinations
from replay_console.core.run.dispatch import Dispatcher
from replay_console.core.run.exit_status import apply_checks, conclude
from replay_console.core.run.fault_log import FIRST_BYTES
from replay_console.core.run.notes import closing_notes, first_batch_note, opening_notes
from replay_console.core.run.past_cursor import PastCursor
from replay_console.core.run.placeholders import check_placeholders, first_messages
from replay_console.core.run.plan import Plan
from replay_console.core.run.playback import Playback, id_prefix, new_run_id
from replay_console.core.run.progress import ProgressMeter
from replay_console.core.run.resumable_log import ResumableLog
from replay_console.core.stages.faults.rules import rules_of
from replay_console.core.system.interruptible import Interrupted

DRAIN_SECONDS = 4.0  # a stop may take five seconds, and closing needs one of them


class Engine:
    """Everything but `__init__` and `snapshot` belongs on the event loop that runs it."""

    def __init__(
        self,
        plan: Plan,
        secrets: Secrets,
        tell: Callable[[Event], None],
        clock: Clock,
        watches_audience: bool = False,
    ) -> None:
        """Raises JobError. Writes nothing and connects nowhere."""
        job = plan.job
        self.plan = plan
        self.error: Exception | None = None
        self.checks: dict[str, str | None] = {}  # at the end: why each failed, or None
        self._tell = tell
        self._clock = clock
        self._has_opened = False
        self._signal: int | None = None
        self._summary: Summary | None = None
        self._work: asyncio.Task[None] | None = None
        self._schedule = Schedule(plan.pace, plan.max_gap)

        self.checkpoint = checkpoint = None if job.checkpoint is None else CheckpointFile(plan)
        self._saved = saved = checkpoint.saved if checkpoint else None
        self._start = saved.cursor if saved else Cursor(run_id=new_run_id())
        self._past_start = saved.past_cursor if saved else PastCursor()
        self._logs = (
            ResumableLog(job, "dead_letters", saved.dead_letters if saved else None),
            ResumableLog(job, "fault_log", saved.fault_log if saved else None, replaces=FIRST_BYTES),
        )
        counts = Summary(faults=dict.fromkeys(rules_of(job), 0), seed=job.seed)
        typed_in_url = split_login(job.server or "")[2]
        secrets = secrets if typed_in_url == Secrets() else typed_in_url
        context = OutputContext(without_secrets(job), secrets, tell, self._end)
        self.destinations = make_destinations(plan, context, saved, self._lose)
        self._confirmations = Confirmations(
            self.destinations,
            copy(saved.summary) if saved and not job.dry_run else counts,
            *self._logs,
            tell,
            self._end,
            tracks_position=checkpoint is not None,
            counts_past_cursor=not plan.timeline.traits.order_may_change,
            files_end_first=job.sort,
        )
        self._observer = self._make_observer(watches_audience)
        self._dispatcher = Dispatcher(
            job, self.destinations, self._confirmations, self._end, self._observer.on_send
        )
        self._saver = None
        if checkpoint is not None and not job.dry_run:
            self._saver = CheckpointSaver(checkpoint, self._confirmed, self._sync)
        self.playback = Playback(plan, self._start, self._past_start, clock, tell)
        if plan.timeline.traits.is_live and saved is None:
            self.playback.before_first_batch = self._learn_from
        elif saved is None:
            check_placeholders(plan, first_messages(plan))
        self.playback.pacer.marks_dues = job.key is not None or job.request
        self._meter = ProgressMeter(self._confirmations, self.playback, clock)

    async def run(self, on_open: Callable[[], None]) -> Summary:
        """`error` then holds what ended the run early, if anything did."""
        self._meter.began = self._clock.now()
        self.playback.change_state("start")
        if self._saved is not None and self._saved.is_finished:
            self._tell(Note("The checkpoint says that this job is complete, so nothing is sent."))
            return self._conclude(is_complete=True)
        async with AsyncExitStack() as closers:
            self._work = asyncio.create_task(self._open_and_play(closers, on_open))
            await asyncio.wait([self._work])
            self.playback.stop()
            is_waiting = self._confirmations.awaits_answers or self._observer.is_unfinished
            is_complete = self.playback.is_finished and not is_waiting
            await self._attempt(self._count_the_rest)
        if self._saver is not None:
            await self._attempt(self._saver.save, is_finished=is_complete and not self.error, is_synced=True)
        return self._conclude(is_complete)

    def stop(self, drain_seconds: float = DRAIN_SECONDS, by_signal: int = signal.SIGINT) -> None:
        self._signal = self._signal or by_signal
        self._give_up_after(drain_seconds)
        # A stop is how a loop or a follow ends, so its consumers and answers get a moment to catch up.
        is_endless = self.plan.job.loop or self.plan.timeline.traits.is_endless
        self._observer.stop(drain_seconds / 2 if is_endless else 0)
        self.playback.end()

    def snapshot(self) -> Snapshot:
        destinations = self.destinations if self._has_opened and self.playback.state != "done" else []
        connection = max((one.output.connection for one in destinations if not one.is_given_up), default="")
        summary = self._summary or self._observer.add_to(self._meter.summary())
        return self._meter.snapshot(summary, connection, **self._observer.live_figures(summary))

    def _make_observer(self, watches_audience: bool) -> Observer:
        job, earlier = self.plan.job, self._saved.summary if self._saved else None
        outputs = [one.output for one in self.destinations if one.output.spec.is_nats]
        if job.dry_run or not (outputs and (watches_audience or job.wait_for or job.capture or job.request)):
            return Observer()
        from replay_console.core.observing.active import ActiveObserver

        return ActiveObserver(job, outputs, earlier, self._tell, self._end, watches_audience)

    async def _open_and_play(self, closers: AsyncExitStack, on_open: Callable[[], None]) -> None:
        """The steps of a run, in order. A stop cancels them, after a few seconds for the answers."""
        if self._signal is None:
            await self._attempt(self._open, closers)
        if self.error is None and self._signal is None:
            await self._attempt(self._before_first_message, closers)
        if self.error is None and self._signal is None:
            self._has_opened = True
            self.playback.change_state("open")
            on_open()
            await self._attempt(self._play)
            await self._attempt(self._after_last_message)

    async def _open(self, closers: AsyncExitStack) -> None:
        job = self.plan.job
        closers.callback(self.playback.close)
        self.playback.begin()
        if job.local and not (job.server or job.dry_run) and any(spec.is_nats for spec in self.plan.specs):
            self._start_local_server(closers)
        for note in await asyncio.to_thread(opening_notes, self.plan, self.destinations, self._saved):
            self._tell(note)
        closers.push_async_callback(self._attempt, self._observer.close)
        await self._observer.before_outputs_open()
        # Servers first: if one is out of reach, no file is left that the next try would refuse to replace.
        for destination in sorted(self.destinations, key=lambda one: not one.output.spec.is_nats):
            closers.push_async_callback(self._attempt, destination.output.close)
            try:
                destination.state = await destination.output.open()
            except DestinationError as error:
                self._lose(destination, error)
            if self.error is not None:
                return
        for log in self._logs:
            log.open()
            closers.push_async_callback(self._attempt, asyncio.to_thread, log.close)

    async def _before_first_message(self, closers: AsyncExitStack) -> None:
        """The outputs are open. What is put on `closers` is undone when the run ends."""
        closers.callback(asyncio.create_task(self._attempt(self._meter.sample_repeatedly, self._tell)).cancel)
        await self._observer.before_first_message()
        if self._saver is not None:  # the run's id must be on disk before a message carries it
            self._confirmations.confirm_position(
                lambda: self._start, self._past_start, id_prefix(self._start)
            )
            await self._saver.save()
            closers.callback(asyncio.create_task(self._attempt(self._saver.save_repeatedly)).cancel)

    def _start_local_server(self, closers: AsyncExitStack) -> None:
        from replay_console.core.nats.local_server import LocalServer

        server = LocalServer()
        closers.callback(server.stop)
        url = server.start()
        for destination in self.destinations:
            destination.output.use_server(url)

    def _learn_from(self, first: Batch) -> None:
        """A pipe or a follow could not be looked at before the run."""
        plan = self.plan
        check_placeholders(plan, [first])
        if plan.may_be_piped_capture and plan.pace.is_default and first.times is not None:
            plan.pace = pace_of(plan.job, plan.specs, is_timed=True)
            self._schedule = Schedule(plan.pace, plan.max_gap)
            if self.playback.pacer.pace.is_default:
                self.playback.change_pace(plan.pace)
        if note := first_batch_note(plan, self.destinations, first):
            self._tell(note)

    async def _play(self) -> None:
        job, playback = self.plan.job, self.playback
        while (piece := await playback.next_piece(await self._room())) is not None:
            if self._saver is not None:
                await self._saver.before_sending(piece)
            await self._observer.before_sending()
            piece = self.plan.pipeline.at_send(piece, self._clock.wall_time())
            if job.dry_run:
                piece = self._within_duration(piece)
            await self._dispatcher.send(piece, id_prefix(playback.pass_start))
            await self._before_next_piece(piece)

    def _within_duration(self, piece: Batch) -> Batch:
        """A dry run does not wait, so it ends where its schedule passes --duration or the ramp."""
        dues, duration = self._schedule.add(piece), self.plan.duration
        if duration is None or not dues or dues[-1] < duration:
            return piece
        self.playback.stop()
        self._schedule.length, rows = duration, bisect_left(dues, duration)
        return piece.cut(0, rows) if rows else Batch()

    async def _room(self) -> int:
        """Wait until more may be sent, and say how many messages."""
        most_rows, drain = self._dispatcher.most_rows, self._dispatcher.drain
        return await self._observer.room(most_rows, drain, lambda: self.playback.pacer.is_paused)

    async def _before_next_piece(self, sent: Batch) -> None:
        """Nothing more is sent until this returns."""
        if sent.checkpoint_first and self._saver is not None:
            await self._dispatcher.drain()
            await self._saver.save()

    async def _after_last_message(self) -> None:
        """The outputs are still open. It also runs after a stop or an error."""
        await self._observer.after_last_message(self._dispatcher.drain)
        for destination in self.destinations:
            try:
                if self.error is None and destination.counts.error is None:
                    await destination.output.after_last_message()
            except DestinationError as error:
                self._lose(destination, error)

    def _confirmed(self) -> Confirmed | None:
        confirmed = self._confirmations.confirmed
        return confirmed and confirmed._replace(summary=self._observer.add_to(copy(confirmed.summary)))

    async def _sync(self) -> None:
        await self._observer.sync()
        for destination in self.destinations:
            if destination.counts.error is None:
                await destination.output.sync()
        for log in self._logs:
            await asyncio.to_thread(log.sync)

    async def _count_the_rest(self) -> None:
        self._confirmations.close()
        if self._saver is not None and self._confirmations.confirmed is not None:
            await self._sync()

    async def _attempt(
        self, step: Callable[..., Awaitable[object]], *args: object, **options: object
    ) -> None:
        """A step that fails ends the run. The steps that close the run still follow."""
        try:
            await step(*args, **options)
        except Interrupted:  # the stop that caused it is on its way
            pass
        except Exception as error:
            self._end(error)

    def _lose(self, destination: Destination, error: DestinationError) -> None:
        self._dispatcher.lose(destination, error)

    def _end(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            self._give_up_after(DRAIN_SECONDS)
            self._observer.stop()
            self.playback.stop()

    def _give_up_after(self, drain_seconds: float) -> None:
        if self._work is not None:
            delay = drain_seconds if self._has_opened else 0
            asyncio.get_running_loop().call_later(delay, self._work.cancel)

    def _conclude(self, is_complete: bool) -> Summary:
        job, summary, error = self.plan.job, self._observer.add_to(self._meter.summary()), self.error
        if error is not None and not isinstance(error, ReplayError):
            error = ReplayError(f"internal error: {error!r}")
        found_any = bool(
            self._saved or self.playback.record or self._confirmations.records_read or job.limit == 0
        )
        stopped_by = None if is_complete and not self.plan.timeline.traits.is_endless else self._signal
        conclude(summary, job, error, stopped_by, found_any or summary.total > 0)
        self.checks = apply_checks(summary, job, self._observer.checks(summary))
        for note in self._observer.warnings():
            self._tell(note)
        for note in closing_notes(
            self.plan, summary, self.destinations, self._schedule, self.playback.pacer.missed
        ):
            self._tell(note)
        self._summary = summary
        self.playback.change_state("end")
        return summary
