"""Chooses the decoder for a job."""

from replay_console.core.batch.decoder import Decoder
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.system.extras import require_extra


def decoder_for(job: Job) -> Decoder | None:
    """Raises JobError."""
    if job.parse is not None:
        from replay_console.core.readers.decoders.log_lines import line_decoder

        return line_decoder(job.parse)
    if job.codec is None:
        return None
    if job.codec.lower() == "msgpack":
        from replay_console.core.readers.decoders.msgpack import MessagePack

        return MessagePack()
    if not (protobuf := job.protobuf):
        raise JobError(f"--codec takes msgpack or protobuf:FILE:MESSAGE, not {job.codec!r}", "codec")
    require_extra("protobuf", "google.protobuf", "--codec protobuf", "codec")
    from replay_console.core.readers.decoders.protobuf import Protobuf

    return Protobuf(*protobuf)
