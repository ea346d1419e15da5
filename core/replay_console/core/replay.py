"""The Python API. A replay runs on a thread of its own, and every method may be called from any thread."""

import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from fractions import Fraction
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from replay_console.core.errors import JobError, ReplayError
from replay_console.core.events import Event, Failure, Note
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.outcome import DataFlow, Health, Meta, Snapshot, Summary
from replay_console.core.pacing.clock import Clock, precise_event_loop
from replay_console.core.pacing.pace import Pace, exactly
from replay_console.core.run.checkpoint import saved_seed
from replay_console.core.run.engine import Engine
from replay_console.core.run.fault_log import with_seed
from replay_console.core.run.outcome_files import remove_outcome, write_outcome
from replay_console.core.run.plan import Plan
from replay_console.core.run.states import is_sending
from replay_console.core.system.interruptible import Interrupted, interrupted_when
from replay_console.core.system.loop_thread import LoopThread
from replay_console.core.timeline.slicing import Target, read_moment

if TYPE_CHECKING:
    from replay_console.core.outputs.function import Message

MOST_FAILURES_TOLD = 1000
_MOST_PROBLEMS_KEPT = 20


class Replay:
    """One run of one job."""

    def __init__(
        self,
        job: Job,
        *,
        secrets: Secrets | None = None,
        output: "Callable[[Message], object] | None" = None,
        on_event: Callable[[Event], object] | None = None,
        clock: Clock | None = None,
        watch_audience: bool = False,
    ) -> None:
        """With `watch_audience`, snapshots tell of every consumer's lag, and whether anybody listens."""
        self._watches_audience = watch_audience
        self.job = job
        self._secrets = secrets or Secrets()
        self._output = output
        self._on_event = on_event
        self._clock = clock or Clock()
        self._engine: Engine | None = None
        self._thread = LoopThread("replay", precise_event_loop)
        self._indexer: threading.Thread | None = None
        self._lock = threading.RLock()
        self._stopped_by: int | None = None
        self._failures_told = 0
        self._problems: list[str] = []  # the first records and files that failed

    def initialize(self) -> None:
        """Check the job against its files. Raises JobError; sends nothing."""
        self._ready_engine()

    def start(self, *, paused: bool = False) -> None:
        """Returns once the outputs are open. Raises JobError, or DestinationError if a retry may help."""
        engine = self._ready_engine()
        with self._lock, ExitStack() as services:
            if self._thread.is_started:
                raise ReplayError("a Replay runs once; make a new one")
            if engine.checkpoint is not None and not self.job.dry_run:
                services.enter_context(engine.checkpoint.in_use())
            remove_outcome(engine.plan.job)
            if self.job.metrics_port is not None and not self.job.dry_run:
                from replay_console.core.run.metrics import serving_metrics

                services.enter_context(
                    serving_metrics(self.job.metrics_port, self.snapshot, self.health, self._tell)
                )
            if paused:
                engine.playback.pause()
            if self._stopped_by is not None:
                engine.stop(by_signal=self._stopped_by)
            self._thread.start(partial(self._run, engine, services.pop_all()))
        try:
            is_ready = self._thread.wait_until_ready()
        except KeyboardInterrupt:  # no `with` block has begun yet that would stop it
            self.request_stop()
            raise
        if not is_ready and engine.error is not None:
            raise engine.error

    def wait(self, timeout: float | None = None) -> Summary | None:
        """The outcome, or None if the run has not ended within `timeout` seconds."""
        if not self._thread.wait(timeout):
            return None
        error = self._ready_engine().error
        if error is not None and not isinstance(error, ReplayError):
            raise error
        return self.snapshot().summary

    def stop(self, timeout: float = 5.0, *, by_signal: int = signal.SIGINT) -> Summary:
        """Send no more, and wait up to `timeout` seconds for what is in flight and for the outcome."""
        self.request_stop(timeout, by_signal=by_signal)
        if self._thread.can_be_awaited:
            self.wait(timeout)
        return self.snapshot().summary

    def request_stop(self, timeout: float = 5.0, *, by_signal: int = signal.SIGINT) -> None:
        """As `stop`, but returns at once, so a signal handler may call it."""
        self._stopped_by = self._stopped_by or by_signal
        if self._thread.is_started and self._engine is not None:
            self._thread.call(self._engine.stop, 0.8 * timeout, by_signal)

    def pause(self) -> None:
        self._thread.call(self._ready_engine().playback.pause)

    def resume(self) -> None:
        self._thread.call(self._ready_engine().playback.resume)

    def step(self) -> None:
        """Send the next message now, and stay paused."""
        self._thread.call(self._ready_engine().playback.step)

    def set_breakpoints(self, records: Iterable[int]) -> None:
        """Pause before each of these records, numbered from 1. They replace those set before."""
        self._thread.call(self._ready_engine().playback.set_breakpoints, [record - 1 for record in records])

    def play_to(self, record: int) -> None:
        """Resume, and pause before this record. If it has been played already, pause at once."""
        self._thread.call(self._ready_engine().playback.play_to, record - 1)

    def send_records(self, records: Iterable[int]) -> Summary:
        """Send these records once, and wait for the outcome. The run, if there is one, is not affected."""
        from replay_console.core.run.by_hand import ChosenRecords

        return self._send(ChosenRecords(self.job, self._output, self._secrets, [n - 1 for n in records]))

    def send_message(
        self,
        data: bytes,
        *,
        record: int | None = None,
        subject: str | None = None,
        headers: Sequence[tuple[str, str]] = (),
    ) -> Summary:
        """As `send_records`, for one message. As the new content of a `record`, it is shaped too."""
        from replay_console.core.run.by_hand import EditedMessage

        number = None if record is None else record - 1
        return self._send(
            EditedMessage(self.job, self._output, self._secrets, data, number, subject, headers)
        )

    def set_speed(self, speed: float) -> None:
        """Keep the records' own timing, `speed` times as fast."""
        engine = self._ready_engine()
        if not engine.plan.timeline.is_timed:
            raise JobError("a speed needs a timestamp; without one, set a rate", "speed")
        self._thread.call(engine.playback.change_pace, Pace(speed=_positive(speed, "speed")))

    def set_rate(self, rate: float | None) -> None:
        """Send `rate` messages a second; None is flat out."""
        pace = Pace() if rate is None else Pace(rate=_positive(rate, "rate"))
        self._thread.call(self._ready_engine().playback.change_pace, pace)

    def seek(self, *, time: int | str | datetime | None = None, record: int | None = None) -> None:
        """Go on from the first record at or after `time`, or from the one numbered `record`, from 1.

        An integer time is in nanoseconds since 1970, as in a snapshot; text is read as `--from` is.
        """
        engine = self._ready_engine()
        if engine.plan.timeline.traits.is_live:
            raise JobError("a follow or a pipe cannot seek")
        if (time is None) == (record is None):
            raise JobError("seek to either a time or a record")
        if record is not None:
            target = Target(number=max(record - 1, 0))
        elif not engine.plan.timeline.is_timed:
            raise JobError("seeking to a time needs a timestamp", "timestamp")
        elif isinstance(time, int):
            target = Target(time=time)
        else:
            text = time.isoformat() if isinstance(time, datetime) else time
            near = engine.playback.time or engine.plan.timeline.first_stamp
            target = Target(time=read_moment(text, self.job, None, 0, near))
        self._thread.call(engine.playback.seek, target)
        self.build_index()

    def build_index(self) -> None:
        """Index the archive in the background, so that seeks need not read their way to a place."""

        def build() -> None:
            with suppress(Interrupted), interrupted_when(self._thread.done.is_set):
                timeline.build_index(self._thread.done)

        with self._lock:
            if self._indexer is None:
                timeline = self._ready_engine().plan.timeline
                self._indexer = threading.Thread(target=build, name="indexer", daemon=True)
                self._indexer.start()

    def snapshot(self) -> Snapshot:
        return Snapshot() if self._engine is None else self._engine.snapshot()

    def meta(self) -> Meta:
        paths = [self.job.path] if isinstance(self.job.path, PurePath) else self.job.paths
        name = PurePath(paths[0]).name if paths else ""
        return Meta(f"file-input-{name}", "input", f"Replays the records of {', '.join(map(str, paths))}")

    def health(self) -> Health:
        now = self.snapshot()
        is_healthy = is_sending(now.state) and now.connection == "connected"
        return Health(is_healthy, now.summary.failed + now.summary.failed_files, now.summary.seconds)

    def data_flow(self) -> DataFlow:
        return self.snapshot().flow

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _ready_engine(self) -> Engine:
        with self._lock:
            if self._engine is None:
                with interrupted_when(lambda: self._stopped_by):
                    plan = Plan(with_seed(self.job, saved_seed(self.job)), self._output, self._secrets)
                self._engine = Engine(plan, self._secrets, self._tell, self._clock, self._watches_audience)
            return self._engine

    def _send(self, plan: Plan) -> Summary:
        if self.job.local and self._engine is not None:  # the private server of this run, if it has one
            plan.job = replace(plan.job, server=self._engine.destinations[0].output.context.job.server)
        once = Replay(
            plan.job, on_event=lambda event: self._tell(event) if isinstance(event, Failure) else None
        )
        once._engine = Engine(plan, self._secrets, once._tell, Clock())
        return _to_the_end(once)

    def _tell(self, event: Event) -> None:
        if not isinstance(event, Note) and event.error and len(self._problems) < _MOST_PROBLEMS_KEPT:
            self._problems.append(str(event))
        self._failures_told += isinstance(event, Failure)
        if self._on_event and not (isinstance(event, Failure) and self._failures_told > MOST_FAILURES_TOLD):
            self._on_event(event)

    async def _run(self, engine: Engine, services: ExitStack) -> None:
        try:
            with services, interrupted_when(lambda: self._stopped_by):
                summary = await engine.run(self._thread.mark_ready)
            write_outcome(engine.plan.job, summary, engine.checks, self._problems)
        except Exception as error:
            engine.error = error


def play(job: Job, **options: Any) -> Summary:
    """Play a job to its end. `options` are those of Replay."""
    if job.pause_when is not None and not job.dry_run:
        raise JobError("nothing could resume after pause_when; use a Replay", "pause_when")
    return _to_the_end(Replay(job, **options))


def _to_the_end(replay: Replay) -> Summary:
    with replay:
        summary = replay.wait()
    assert summary is not None
    return summary


def _positive(number: float, field: str) -> Fraction:
    if not 0 < number < float("inf"):
        raise JobError(f"the {field} must be more than 0", field)
    return exactly(number)
