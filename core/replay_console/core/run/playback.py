"""Hands out each piece when it is due, and obeys pause, step, seek and changes of pace."""

import asyncio
import os
from collections.abc import Callable

from msgspec import structs

from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor
from replay_console.core.events import Note
from replay_console.core.outcome import State
from replay_console.core.pacing.clock import Clock
from replay_console.core.pacing.pace import Pace
from replay_console.core.pacing.pacer import STALL, Pacer
from replay_console.core.run.breakpoints import Breakpoints
from replay_console.core.run.passes import NextPass, passes, size_of
from replay_console.core.run.past_cursor import PastCursor
from replay_console.core.run.plan import Plan
from replay_console.core.run.read_ahead import ReadAhead
from replay_console.core.run.states import Change, is_sending, state_after
from replay_console.core.timeline.slicing import Target


def new_run_id() -> str:
    return os.urandom(6).hex()


def id_prefix(cursor: Cursor) -> str:
    return f"{cursor.run_id}.{cursor.pass_index:x}"


class Playback:
    """Lives on the engine's event loop."""

    def __init__(
        self, plan: Plan, cursor: Cursor, done: PastCursor, clock: Clock, tell: Callable[[Note], None]
    ) -> None:
        self.pacer = Pacer(Pace()) if plan.job.dry_run else Pacer(plan.pace, plan.max_gap, plan.duration)
        self.state: State = "idle"
        self.pass_start = Cursor(
            run_id=cursor.run_id, pass_index=cursor.pass_index, earlier_records=cursor.earlier_records
        )
        self.breakpoints = Breakpoints()
        self.record = cursor.number
        self.first_record: int | None = None  # since the start, a seek or a new pass
        self.paused_before: int | None = None
        self.time: int | None = None
        self.bytes_read = 0  # on disk, of all that was played
        self.bytes_passed = 0  # on disk, played or skipped, in this pass
        self.next_due: int | None = None
        self.is_finished = False
        self.before_first_batch: Callable[[Batch], None] | None = None
        self.plan = plan
        self._clock = clock
        self._tell = tell
        self._has_played = False
        self._has_warned = False
        self._awaits_moved_record = False
        self._is_past_cursor = False  # no cursor points to the end of the last piece
        self._stops_at_cursor = False
        self._next_pass: NextPass | None = None
        self._steps = 0
        self._is_seeking = False
        self._is_input_over = False
        self._waited_for_input = False
        self._wake = asyncio.Event()
        self._read_ahead: ReadAhead[Batch | NextPass] = ReadAhead(size_of)
        self._read_from(cursor, None, done)

    def change_state(self, change: Change) -> None:
        self.state = state_after(self.state, change)
        if change == "open":
            self.pacer.start(self._clock.now())
            if self.pacer.is_paused:
                self.change_state("pause")

    def begin(self) -> None:
        """Start reading ahead."""
        loop = asyncio.get_running_loop()
        self._read_ahead.start(lambda: loop.call_soon_threadsafe(self._wake.set))

    async def next_piece(self, most_rows: int) -> Batch | None:
        """Wait for the next piece that is due. None once the run is finished or stopped."""
        await asyncio.sleep(0)  # lets confirmations and controls through, even when playing flat out
        while is_sending(self.state):
            self._wake.clear()
            now = self._clock.now()
            if self._stops_at_cursor:
                if self._is_past_cursor and (piece := self.pacer.step(now)) is not None:
                    return self._played(piece)
                self.stop()
                continue
            if self.pacer.is_over(now) and not self._is_input_over:
                if self._awaits_moved_record and (piece := self.pacer.step(now)):
                    self.pacer.resume(now)
                    return self._played(piece)
                self.end(is_out_of_time=True)
                continue
            if self.pacer.is_empty and self._load(now):
                continue
            piece = self.pacer.step(now) if self._steps else self._take(now, most_rows)
            if piece is not None:
                return self._played(piece)
            self.next_due = self.pacer.next_due(now)
            await self._clock.wait(self._wake_at(now), self._wake)
        return None

    def pause(self) -> None:
        self.pacer.pause(self._clock.now())
        self.change_state("pause")
        self._wake.set()

    def resume(self) -> None:
        self._steps, self.paused_before = 0, None
        self.pacer.resume(self._clock.now())
        self.change_state("resume")
        self._wake.set()

    def step(self) -> None:
        self._steps += 1
        self.pause()

    def set_breakpoints(self, numbers: list[int]) -> None:
        self.breakpoints.mark(numbers)
        self._wake.set()

    def play_to(self, number: int) -> None:
        self.breakpoints.mark_once(number)
        self.resume()

    def change_pace(self, pace: Pace) -> None:
        self.pacer.change(pace, self._clock.now())
        self._wake.set()

    def seek(self, target: Target) -> None:
        """What is played from here on is meant to be sent again, so it gets ids of its own."""
        self.pass_start = structs.replace(self.pass_start, run_id=new_run_id())
        self.bytes_passed, self._next_pass = 0, None
        self._is_seeking = True
        self.pacer.restart(self._clock.now())
        self._jumped()
        self._read_from(self.pass_start, target, PastCursor())
        self._wake.set()

    def end(self, *, is_out_of_time: bool = False) -> None:
        """Stop on purpose. Where that is how a live input ends, first send what the stages hold back."""
        plan, traits = self.plan, self.plan.timeline.traits
        keeps_up = not self.pacer.is_paused and (self.pacer.pace.is_flat_out or self._waited_for_input)
        holds_records = plan.pipeline.holds_records and (
            traits.is_live if is_out_of_time else traits.is_endless
        )
        if holds_records and plan.job.checkpoint is None and keeps_up:
            self._is_input_over = True
        elif (holds_records or traits.is_endless) and plan.job.checkpoint and self._is_past_cursor:
            self._stops_at_cursor = True  # a resumed follow would repeat whatever was sent past its cursor
            self._wake.set()
        else:
            self.stop()

    def stop(self) -> None:
        self.change_state("stop")
        self._wake.set()

    def close(self) -> None:
        self._read_ahead.close(then=self.plan.close)

    def _read_from(self, cursor: Cursor, target: Target | None, done: PastCursor) -> None:
        self._read_ahead.switch_to(passes(self.plan, cursor, target, done, lambda: self._is_input_over))

    def _wake_at(self, now: int) -> int | None:
        end = self.pacer.ends_at
        if end is None or self.pacer.is_paused or self._is_input_over:
            return self.next_due
        if self.next_due is None and not self.plan.timeline.traits.is_live:
            return None  # the next batch is on its way
        end += STALL if now >= end else 0
        return min(end, self.next_due or end)

    def _take(self, now: int, most_rows: int) -> Batch | None:
        """What is due, up to the next breakpoint."""
        if not self.pacer.is_paused and (waiting := self.pacer.waiting):
            batch, row = waiting
            if not (rows := self.breakpoints.next_row(batch, row) - row):
                self.breakpoints.paused_before(batch.number(row))
                self.paused_before = batch.number(row) + 1
                self.pause()
                self._tell(Note(f"Paused before record {self.paused_before:,}."))
            most_rows = min(most_rows, rows)
        return self.pacer.take(now, most_rows)

    def _jumped(self) -> None:
        self.breakpoints.jumped()
        self._is_past_cursor = False
        self.first_record = self.paused_before = None

    def _load(self, now: int) -> bool:
        """Give the pacer its next batch. False if there is none for now."""
        item = self._next_pass or self._read_ahead.take()
        if isinstance(item, NextPass):
            is_held = self.pacer.is_paused and not self._steps  # so that one can still seek back
            self._next_pass = item if is_held else None
            if not is_held:
                self._begin_pass(item, now)
            return not is_held
        if item is None:
            self._waited_for_input = True
            return False
        if item and (prepare := self.before_first_batch):
            self.before_first_batch = None
            prepare(item)
        if item and not self._has_played and not self.plan.timeline.traits.is_live:
            self._has_played = True
            self.pacer.start(now)  # the time that it took to find the first record does not count
        if self.plan.job.dry_run:
            item.delays = None
        self.pacer.load(item, now, was_awaited=self._waited_for_input and self.plan.timeline.traits.is_live)
        if item:
            if self._is_seeking:
                self.record, self.time = item.number(0), item.time(0)
            self._waited_for_input = self._is_seeking = False
        return True

    def _begin_pass(self, following: NextPass, now: int) -> None:
        if following.start is None:
            self.is_finished = True
            self.stop()
        else:
            self.pass_start, self.bytes_passed = following.start, 0
            # At a rate and with no pause, the next message is due one interval after the last.
            if self.plan.loop_pause or self.pacer.pace.rate is None:
                self.pacer.restart(now, self.plan.loop_pause)
            self._jumped()

    def _played(self, piece: Batch) -> Batch:
        self.next_due = None
        self.bytes_passed += piece.disk_bytes
        if piece or piece.failures or piece.filtered:
            self.bytes_read += piece.disk_bytes
        if piece:
            self._steps = max(self._steps - 1, 0)
            self.record, self.time = piece.number(len(piece) - 1) + 1, piece.time(-1)
            self.first_record, self.paused_before = self.first_record or piece.number(0) + 1, None
            self.breakpoints.reached(self.record - 1)
            self._is_past_cursor = piece.cursor_after is None
            self._awaits_moved_record = piece.faults is not None and self._is_past_cursor
            self._warn_if_behind()
        return piece

    def _warn_if_behind(self) -> None:
        if self.pacer.ends_at is not None and self.pacer.lateness > STALL and not self._has_warned:
            self._has_warned = True
            rate = self.pacer.planned_rate(self._clock.now())
            pace = f"{rate:,.0f} messages/s" if rate else "the pace"
            who = "The sender" if self.plan.job.max_lag is None else "Under --max-lag, the sender"
            self._tell(Note(f"{who} cannot keep up with {pace}, so it sends less than planned.", True))
