"""The `file` output: one file for each record if the path has a placeholder, and otherwise one for all."""

import re

from replay_console.core.job.model import OutputSpec
from replay_console.core.outputs.base import Output, OutputContext
from replay_console.core.outputs.files.base import FileOutput
from replay_console.core.outputs.files.per_record import RecordFiles
from replay_console.core.outputs.files.single import SingleFile


def file_output(spec: OutputSpec, context: OutputContext) -> Output:
    return (RecordFiles if re.search(r"\{.*\}", spec.path or "") else SingleFile)(spec, context)


file_output.traits = FileOutput.traits  # type: ignore[attr-defined]
