"""Decides how a run ended: its status, its reason and its exit code."""

from collections.abc import Iterable

from replay_console.core.errors import OutputClosed, ReplayError
from replay_console.core.job.destinations import output_specs
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import hide_secrets
from replay_console.core.outcome import Summary
from replay_console.core.run.outcome_files import DELIVERY
from replay_console.core.sources.choice import traits_of
from replay_console.core.system.units import counted


def conclude(
    summary: Summary, job: Job, error: ReplayError | None, signal: int | None, found_any: bool
) -> None:
    """`signal` is what stopped the run before its end, if anything did."""
    if isinstance(error, OutputClosed) and _only_prints(summary, job):
        summary.unconfirmed, summary.status = 0, "stopped"
        summary.error = _unmet_expectation(summary, job, found_any=True)
        summary.exit_code = _exit_code(summary, job)
        return
    if error is not None:
        summary.status, summary.error, summary.exit_code = "failed", hide_secrets(str(error)), error.exit_code
        return
    if job.dry_run:
        summary.would_send, summary.success, summary.total = summary.success, 0, summary.failed
        summary.bytes, summary.outputs = 0, {}
    summary.status = "stopped" if signal else "dry-run" if job.dry_run else "finished"
    if signal and not (job.loop or traits_of(job).is_endless):
        summary.exit_code = 128 + signal
        return
    summary.error = _unmet_expectation(summary, job, found_any or bool(signal))
    summary.exit_code = _exit_code(summary, job)


def apply_checks(
    summary: Summary, job: Job, observed: Iterable[tuple[str, str | None]]
) -> dict[str, str | None]:
    """After `conclude`: fail the run for each check that fails. Returns them all, with why or with None."""
    checks = {DELIVERY: _delivery_failure(summary)}

    def add(name: str, failure: str | None) -> None:
        checks[name] = failure
        if failure is not None:
            summary.error = failure if summary.error is None else f"{summary.error}\n{failure}"
            summary.exit_code = 1

    if summary.status != "failed" and summary.exit_code <= 1 and not job.dry_run:
        for name, failure in observed:
            add(name, failure)
        if job.require:
            from replay_console.core.observing.requirements import Requirement

            for requirement, failure in [(one, Requirement(one).failure(summary)) for one in job.require]:
                add(requirement, failure)
    return checks


def _delivery_failure(summary: Summary) -> str | None:
    if not summary.exit_code:
        return None
    counts = ((summary.failed, "record"), (summary.failed_files, "file"))
    failed = [f"{counted(count, noun)} failed" for count, noun in counts if count]
    return ", ".join(filter(None, [summary.error, *failed])) or "the run was stopped"


def _exit_code(summary: Summary, job: Job) -> int:
    """Past --max-error-share the summary has an error."""
    return int(
        bool(summary.error or summary.failed_files or (summary.failed and job.max_error_share is None))
    )


def _only_prints(summary: Summary, job: Job) -> bool:
    """Whether the closed pipe cut no other output short."""
    return len(summary.outputs) == 1 or all(spec.traits.prints for spec in output_specs(job))


def _unmet_expectation(summary: Summary, job: Job, found_any: bool) -> str | None:
    delivered = summary.would_send or summary.success
    if summary.unconfirmed:
        return f"{counted(summary.unconfirmed, 'message')} went out but got no answer"
    if summary.gaps:
        return f"{counted(summary.gaps, 'gap')} in which records may have been lost; each had a warning"
    late = sum(counts.out_of_order for counts in summary.outputs.values())
    if late and job.order.lower() != "any":
        return f"a stream holds {counted(late, 'message')} out of order; one that allows batches would not"
    if job.select is not None and not found_any and not summary.failed_files:
        return f"--select {job.select} matches nothing; `replay-console inspect` lists likely selectors"
    if job.expect is not None and job.expect != delivered:
        return f"expected {counted(job.expect, 'message')}, but the count is {delivered:,}"
    share = job.max_error_share
    if share is not None and summary.failed > share * (summary.failed + delivered):
        return f"more than {100 * share:g}% of the records failed"
    return None
