"""What the file outputs share: where they may write."""

import os
import re
from pathlib import Path

from replay_console.core.archive.compressors import codec_of
from replay_console.core.archive.paths import matching_names, would_read
from replay_console.core.errors import JobError
from replay_console.core.job.destinations import output_specs
from replay_console.core.job.model import OutputSpec
from replay_console.core.job.ports import Traits
from replay_console.core.outputs.base import OutputContext
from replay_console.core.outputs.blocking import BlockingOutput
from replay_console.core.routing.template import Escaping, Template
from replay_console.core.serializers.choice import serializer_for


class FileOutput(BlockingOutput):
    traits = Traits(is_paced=False)

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        if not spec.path or spec.path == "-":
            raise JobError(f"output {spec.name!r} needs a file's path; type console prints", "out")
        self.path = file_path(spec.path)
        self.is_pipe = is_pipe(self.path)
        self.codec = codec_of(self.path)
        self.new_serializer = serializer_for(spec.format, spec.path)
        others = (one.path for one in output_specs(context.job) if one.path and one.name != spec.name)
        taken = {os.path.realpath(os.path.expanduser(only_file(other) or other)) for other in others}
        if os.path.realpath(self.path) in taken and not self.is_pipe:
            raise JobError(f"two outputs write {spec.path}; give each its own file", "out")

    def describe(self) -> str:
        return str(self.spec.path)

    def refuse_feedback(self, path: Path) -> None:
        job = self.context.job
        is_linked = os.path.isfile(path) and path.stat().st_nlink > 1
        if would_read(job, path) or (
            is_linked and any(path.samefile(name) for name, _ in matching_names(job))
        ):
            raise JobError(f"the job would read its own output {path}; write it somewhere else", "out")


def only_file(path: str) -> str | None:
    """The file that a path names, with doubled braces undone; None if it has a placeholder."""
    if not re.search(r"\{.*\}", path):
        return path
    literals = Template(path, Escaping(unsafe=""), "out").literals
    return literals[0] if len(literals) == 1 else None


def file_path(name: str) -> Path:
    """Raises JobError for a folder."""
    path = Path(os.path.expanduser(name))
    if name.endswith(("/", os.sep)) or os.path.isdir(path):
        raise JobError(f"{name} is a folder; name a file in it", "out")
    return path


def is_pipe(path: Path) -> bool:
    """A device counts too."""
    return os.path.exists(path) and not os.path.isfile(path)


def refuse_existing(path: Path) -> None:
    """An empty file, as mktemp leaves, and a pipe have nothing to lose."""
    if os.path.isfile(path) and path.stat().st_size:
        raise JobError(f"{path} exists; move it, or use --overwrite", "out")
