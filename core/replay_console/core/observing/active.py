"""Ties together all that a run observes. docs/testing.md describes the options."""

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

from replay_console.core.batch import Batch
from replay_console.core.events import Note
from replay_console.core.job.model import DEFAULT_SUBJECT, Job
from replay_console.core.nats.client import Client
from replay_console.core.nats.protocol import Messages
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.subjects import intersections, widest
from replay_console.core.observing.audience import Audience
from replay_console.core.observing.background import Background
from replay_console.core.observing.base import Drain, Observer
from replay_console.core.observing.consumers import AwaitedConsumer, Consumers
from replay_console.core.observing.lag_limit import LagLimit
from replay_console.core.observing.latency import LatencyMeter
from replay_console.core.observing.pairing import KeyPairing
from replay_console.core.observing.requests import RequestOutput
from replay_console.core.observing.waits import StoppableWaits
from replay_console.core.outcome import Summary
from replay_console.core.outputs.base import Output
from replay_console.core.system.units import SECOND, counted, parse_duration

if TYPE_CHECKING:
    from replay_console.core.observing.capture import Capture

_STORED_SECONDS = 0.25  # a stream that has not grown for this long has stored all that it will


class ActiveObserver(Observer):
    def __init__(
        self,
        job: Job,
        outputs: list[Output],
        earlier: Summary | None,
        tell: Callable[[Note], None],
        end_run: Callable[[Exception], None],
        watches_audience: bool,
    ) -> None:
        """`outputs` are those that publish to NATS, and `earlier` is a checkpoint's. Raises JobError."""
        self._watches_audience = watches_audience
        self._job, self._outputs = job, outputs
        self._earlier = earlier or Summary()
        self._background = Background(end_run)
        subjects = widest(subject for output in outputs for subject in output.context.subjects)
        is_heard = intersections(job.capture, subjects) or any(
            one.spec.traits.acknowledges for one in outputs
        )
        self._audience = Audience(subjects, [] if is_heard else subjects, tell)
        self._requests = next((output for output in outputs if isinstance(output, RequestOutput)), None)
        self._latency = self._requests.latency if self._requests else LatencyMeter()
        self._consumers = Consumers(job.wait_for, self._earlier.consumers, tell)
        self._lag_limit = LagLimit(job, self._consumers) if job.wait_for and job.max_lag is not None else None
        self._pairing: KeyPairing | None = None
        if job.key is not None and job.capture:
            self._latency = LatencyMeter()
            self._pairing = KeyPairing(job, self._latency)
        self._capture: Capture | None = None
        if job.capture or job.capture_to is not None:
            from replay_console.core.observing import capture  # slow to load, and few runs need it

            self._capture = capture.Capture(
                job, self._background, tell, self._pair, is_resumed=earlier is not None
            )
            if self._requests is not None:
                self._requests.on_replies = self._capture.file.add
        self._timeout = parse_duration(job.timeout) / SECOND
        self._waiting_for: str = ""  # "replies", "consumers" or "quiet"
        self._waits = StoppableWaits()
        self._has_sent = False

    # The steps of a run.

    async def before_outputs_open(self) -> None:
        if self._job.wait_for:
            await self._consumers.start(self._client(), self._background)

    async def before_first_message(self) -> None:
        job = self._job
        if self._watches_audience:
            # A capture of every subject would hear our questions, and never be quiet.
            await self._audience.start(self._client(), self._background, keeps_looking=">" not in job.capture)
        if self._capture is not None:
            await self._capture.start(self._client(), has_missed_some=self._earlier.total > 0)

    async def room(self, most_rows: int, drain: Drain, is_paused: Callable[[], bool]) -> int:
        if (limit := self._lag_limit) is None:
            return most_rows
        if limit.is_reached:
            await self._waits.run(self._hold(limit, drain, is_paused))
        return most_rows if self._waits.is_stopping() else min(most_rows, limit.room)

    async def before_sending(self) -> None:
        if self._capture is not None and self._capture.is_behind:
            await self._waits.run(self._capture.catch_up())

    def on_send(self, output: Output, batch: Batch) -> None:
        if output in self._outputs:
            self._has_sent = True
            self._consumers.sent += len(batch)
            if self._lag_limit is not None:
                self._lag_limit.room -= len(batch)
            if self._pairing is not None:
                subject = (output.spec.subject or DEFAULT_SUBJECT).encode()
                self._pairing.add_own(cast("list[bytes]", batch.subjects or [subject] * len(batch)))
                if output is self._outputs[0]:
                    self._pairing.add_sent(batch, time.perf_counter_ns())

    async def after_last_message(self, drain: Drain) -> None:
        if self._requests is None:
            await drain()
        if self._requests or self._job.wait_for or self._capture:
            await self._waits.run(self._wait(drain), self._timeout, has_grace=True)
            self.is_unfinished = bool(self._waiting_for)
        if self._waits.is_stopping():
            await drain()

    def stop(self, grace_seconds: float = 0.0) -> None:
        self._waits.stop(grace_seconds)

    async def sync(self) -> None:
        if self._capture is not None and self._requests is not None:  # a checkpoint counts their replies
            await self._capture.file.wait_until_written(self._waits.is_stopping)

    async def close(self) -> None:
        try:
            if self._capture is not None:
                await self._capture.close(self._waits.is_stopping)
        finally:
            await self._background.close()
            if self._pairing is not None:
                self._pairing.waiting.close()

    # What it has found.

    def add_to(self, summary: Summary) -> Summary:
        """The counts go on from those of an earlier run. Its latency stands only until we have our own."""
        earlier = self._earlier
        if self._capture is not None:
            summary.captured = earlier.captured + self._capture.file.taken
            summary.capture_gaps = earlier.capture_gaps + self._capture.file.gaps
        if self._pairing is not None:
            summary.unanswered = earlier.unanswered + len(self._pairing.waiting)
        elif self._requests is not None:
            summary.unanswered = earlier.unanswered + self._requests.unanswered
        summary.latency = self._latency.overall() or earlier.latency
        if self._job.wait_for:
            summary.consumers = {consumer.name: consumer.lag for consumer in self._consumers.all}
        return summary

    def live_figures(self, summary: Summary) -> dict[str, Any]:
        return {
            "consumers": self._audience.consumers | summary.consumers,
            "nobody_listens": self._audience.nobody_listens,
            "latency": self._latency.recent(time.perf_counter_ns()),
            "waiting_for": "" if self.is_unfinished else self._describe_wait(),
        }

    def checks(self, summary: Summary) -> Iterator[tuple[str, str | None]]:
        job, is_stopped = self._job, self._waits.is_stopping()
        too_long = "when the run was stopped" if is_stopped else f"after --timeout {job.timeout}"
        if self._requests is not None and self._waiting_for == "replies" and not is_stopped:
            yield "every request is answered", f"replies were still missing {too_long}"
        for consumer in self._consumers.all:
            failures = [_received_none(consumer.name)] if self._has_reached_no_consumer else []
            if self.is_unfinished and consumer in self._consumers.unfinished:
                backlog = consumer.info.describe_backlog()
                failures.append(f"{consumer.name} was {consumer.lag.pending:,} behind {too_long}: {backlog}")
            if count := consumer.lag.exhausted:
                messages = counted(count, "message")
                failures.append(f"{messages} reached the delivery limit of {consumer.name} unacknowledged")
            yield f"{consumer.name} acknowledges everything", "; ".join(failures) or None
        if job.capture:
            failures = []
            if self._waiting_for == "quiet" and not is_stopped:
                failures.append(f"the capture had not been quiet for {job.until_idle} {too_long}")
            if self._pairing is not None and (missing := self._pairing.missing_field):
                failures.append(f"--key {missing}: no message has that field")
            if summary.capture_gaps:
                failures.append(f"the capture has {counted(summary.capture_gaps, 'gap')}")
            yield f"the capture of {', '.join(job.capture)} is complete", "; ".join(failures) or None

    def warnings(self) -> Iterator[Note]:
        yield from self._pairing.warnings() if self._pairing else ()
        for consumer in self._consumers.all:
            if consumer in self._passed_over and not self._has_reached_no_consumer:
                yield Note(_received_none(consumer.name), warning=True)
            if count := consumer.lag.terminated:
                yield Note(f"{consumer.name} terminated {counted(count, 'message')}.", warning=True)

    @property
    def _passed_over(self) -> list[AwaitedConsumer]:
        has_ended = self._has_sent and not self.is_unfinished
        return [one for one in self._consumers.all if has_ended and one.has_received_none]

    @property
    def _has_reached_no_consumer(self) -> bool:
        """Then the wait proved nothing. A resumed run may send only copies, which the stream drops."""
        return self._passed_over == self._consumers.all and self._job.checkpoint is None

    def _client(self) -> Client:
        context = self._outputs[0].context
        return Client(ConnectionSettings.of(context.job, context.secrets), self._job.retry_for)

    def _pair(self, messages: Messages) -> None:
        if self._pairing is not None:
            self._pairing.add_captured(messages, time.perf_counter_ns())

    async def _hold(self, limit: LagLimit, drain: Drain, is_paused: Callable[[], bool]) -> None:
        await drain()
        await limit.wait_for_room(is_paused)

    async def _wait(self, drain: Drain) -> None:
        self._waiting_for = "replies"
        await drain()
        if self._job.wait_for:
            self._waiting_for = "consumers"
            self._consumers.is_sending = False
            await self._consumers.wait_until_stored(_STORED_SECONDS)
            await self._consumers.wait_until_acknowledged()
        if self._capture is not None and self._job.capture:
            self._waiting_for = "quiet"
            await self._capture.wait_for_quiet(parse_duration(self._job.until_idle) / SECOND)
        self._waiting_for = ""
        if self._capture and self._job.capture and not (self._capture.file.taken or self._watches_audience):
            # It may explain the silence.
            await self._audience.start(self._client(), self._background, keeps_looking=False)

    def _describe_wait(self) -> str:
        is_held = self._lag_limit is not None and self._lag_limit.is_holding
        if is_held or self._waiting_for == "consumers":
            consumer = self._consumers.furthest_behind
            return f"{consumer.name}, {consumer.lag.pending:,} behind"
        return f"{self._job.until_idle} of quiet" if self._waiting_for == "quiet" else self._waiting_for


def _received_none(name: str) -> str:
    return f"{name} received no message during the run. Is the subject right?"
