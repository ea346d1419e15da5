"""Works out a job's outputs from its ports and its destination options."""

from msgspec.structs import replace

from replay_console.core.job.model import Job, OutputSpec
from replay_console.core.job.ports import FUNCTION


def names_nats(job: Job) -> bool:
    return _names_server(job) or bool(job.subject is not None or job.header or job.remap)


def _names_server(job: Job) -> bool:
    """As a destination. A server that is named for reading a stream does not also get its messages back."""
    is_read = job.reads_streams and not (job.source_server or job.source_context)
    return bool(
        job.jetstream or job.create_stream or (not is_read and (job.server or job.local or job.context))
    )


def output_specs(job: Job, *, has_function: bool = False) -> list[OutputSpec]:
    """Every output of the job. A subject left as None means the record's own, else the default."""
    specs = [replace(spec, type=spec.type.lower()) for spec in job.ports.outputs]
    if job.out == "-":
        specs.append(OutputSpec(name="out", type="console", format=job.out_format))
    elif job.out is not None:
        specs.append(OutputSpec(name="out", type="file", path=job.out, format=job.out_format))
    if has_function:
        specs.append(OutputSpec(name=FUNCTION, type=FUNCTION, subject=job.subject, header=job.header))
    wants_nats = not specs or (names_nats(job) and (not has_function or _names_server(job)))
    if wants_nats and not any(spec.is_nats for spec in specs):
        specs.insert(0, OutputSpec(name="nats"))
    return [_with_options(spec, job) if spec.is_nats else spec for spec in specs]


def _with_options(spec: OutputSpec, job: Job) -> OutputSpec:
    stream = job.create_stream or spec.create_stream
    return replace(
        spec,
        type="jetstream" if job.jetstream or stream else spec.type,
        subject=spec.subject if job.subject is None else job.subject,
        header=spec.header + job.header,
        create_stream=stream,
    )
