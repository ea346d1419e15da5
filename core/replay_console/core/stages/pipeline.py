"""A job's stages, in order. The run, the preview, the estimate and the record browser all use this."""

from collections.abc import Iterator
from importlib import import_module

from replay_console.core.batch import Batch
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.system.workers import Workers

# The module and class of each stage, and the options that turn it on. It is imported only then.
_STAGES = (
    ("pause_when", "PauseWhen", ("pause_when",)),
    ("where_and_map", "WhereAndMap", ("where", "map")),
    ("stamp_check", "StampCheck", ("retime",)),
    ("window", "Window", ("window",)),
    ("wrap", "Wrap", ("wrap",)),
    ("with_faults", "Faults", ("fault",)),
    ("retime", "Retime", ("retime",)),
)


class Pipeline:
    def __init__(self, job: Job, *, order_may_change: bool = False) -> None:
        """Raises JobError."""
        self.stages: list[Stage] = [
            getattr(import_module(f"{__package__}.{module}"), name)(job)
            for module, name, options in _STAGES
            if job.given(options)
        ]
        for stage in self.stages:
            stage.order_may_change = order_may_change
        self.holds_records = any(stage.holds_records for stage in self.stages)

    def apply(self, batches: Iterator[Batch], workers: Workers | None = None) -> Iterator[Batch]:
        for stage in self.stages:
            batches = stage.apply(batches, workers or Workers(1))
        return batches

    def at_send(self, batch: Batch, now: int) -> Batch:
        for stage in self.stages if batch else ():
            batch = stage.at_send(batch, now)
        return batch

    def after_routing(self, routed: Batch, piece: Batch) -> Batch:
        for stage in self.stages:
            routed = stage.after_routing(routed, piece)
        return routed
