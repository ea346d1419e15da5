"""What a run observed, in words."""

from collections.abc import Iterator

from replay_console.core.job.model import Job
from replay_console.core.outcome import Summary
from replay_console.core.system.units import SECOND, counted, format_duration


def describe_observations(job: Job, summary: Summary) -> Iterator[str]:
    sentences = []
    if job.capture or job.capture_to is not None:
        unanswered = f", {summary.unanswered:,} unanswered" if job.key or job.request else ""
        sentences.append(f"Captured {counted(summary.captured, 'message')}{unanswered}.")
    if (latency := summary.latency) is not None:
        names = ("p50", "p90", "p99", "max")
        figures = (f"{name} {format_duration(getattr(latency, name) * SECOND)}" for name in names)
        sentences.append(f"Latency: {', '.join(figures)}.")
    if sentences:
        yield " ".join(sentences)
    for name, lag in summary.consumers.items():
        again = f", {lag.redelivered:,} redelivered" if lag.redelivered else ""
        rate = f" It fell behind at about {lag.fell_behind_at:,} messages/s." if lag.fell_behind_at else ""
        yield f"{name}: {lag.pending:,} behind, at most {lag.max_pending:,}{again}.{rate}"
