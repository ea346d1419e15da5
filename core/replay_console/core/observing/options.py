"""Finds what is wrong with a job's options for observing. It touches neither the disk nor the network."""

from replay_console.core.errors import JobError
from replay_console.core.job.destinations import output_specs
from replay_console.core.job.model import Job, options
from replay_console.core.nats.subjects import check_pattern
from replay_console.core.observing.consumer_info import split_name
from replay_console.core.observing.pairing import key_fields
from replay_console.core.observing.requirements import Requirement
from replay_console.core.system.units import parse_duration


def check_observing(job: Job) -> None:
    """Raises JobError."""
    for name in job.wait_for:
        split_name(name)
    for subject in job.capture:
        check_pattern(subject, "capture")
    for expression in job.require:
        if Requirement(expression).names("unanswered") and job.key is None and not job.request:
            raise JobError("--require: .unanswered is counted only with --key or --request", "require")
    if job.key is not None:
        key_fields(job.key)
    for name in job.given(("capture_to", "key")):
        if not (job.capture or job.request):
            raise JobError(f"{options()[name].flag} needs --capture or --request", name)
    specs = output_specs(job)
    nats = [spec for spec in specs if spec.is_nats]
    for name in job.given(("wait_for", "capture", "request")):
        if not nats:
            raise JobError(f"{options()[name].flag} needs an output to NATS; give --server", name)
    if job.request and (len(nats) != 1 or nats[0].traits.acknowledges):
        raise JobError("--request needs exactly one output to NATS, and one without JetStream", "request")
    if not parse_duration(job.reply_timeout):
        raise JobError("--reply-timeout must be more than 0", "reply_timeout")
    if job.capture_to == "-" and (job.summary == "-" or any(spec.traits.prints for spec in specs)):
        raise JobError("--capture-to -: the job already writes something else there", "capture_to")
