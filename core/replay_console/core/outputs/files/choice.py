"""The `file` output: one file for each record if the path has a placeholder, and otherwise one for all."""

from msgspec.structs import replace

from replay_console.core.job.model import OutputSpec
from replay_console.core.outputs.base import Output, OutputContext
from replay_console.core.outputs.files.base import FileOutput, only_file
from replay_console.core.outputs.files.per_record import RecordFiles
from replay_console.core.outputs.files.single import SingleFile


def file_output(spec: OutputSpec, context: OutputContext) -> Output:
    path = only_file(spec.path or "")
    return RecordFiles(spec, context) if path is None else SingleFile(replace(spec, path=path), context)


file_output.traits = FileOutput.traits  # type: ignore[attr-defined]
