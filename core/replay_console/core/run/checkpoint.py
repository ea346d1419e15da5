"""The checkpoint file: what it holds, and whether it fits the job that wants to resume from it."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.cursor import Cursor
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.job.model import STAMP_OPTIONS, options_affecting
from replay_console.core.outcome import Summary
from replay_console.core.run.dead_letters import Kept
from replay_console.core.run.plan import Plan
from replay_console.core.system.storing import encodable, write_atomically

VERSION = 1
_SAMPLES, _SAMPLE_BYTES = 256, 4096  # a file up to their product is hashed whole
_Digest = Callable[[Path | None, int], str]


class Fingerprint(Struct, array_like=True):
    name: str
    member: str | None
    size: int
    digest: str  # of the first `size` bytes on disk


class Checkpoint(Struct, kw_only=True):
    version: int = VERSION
    is_finished: bool = False
    cursor: Cursor
    summary: Summary
    outputs: dict[str, Any]  # each output's own state
    dead_letters: Kept | None
    selection: dict[str, Any]
    files: list[Fingerprint]  # by file id; a follow keeps its own in the cursor


class _Versioned(Struct):
    version: int


def unfinished(path: str | os.PathLike[str]) -> Summary | None:
    """The counts of the interrupted run that left this checkpoint, if one did."""
    try:
        saved = _load(Path(path))
    except JobError:
        return None
    return None if saved is None or saved.is_finished else saved.summary


class CheckpointFile:
    def __init__(self, plan: Plan) -> None:
        """Raises JobError if there is a checkpoint that this job must not resume from."""
        assert plan.job.checkpoint is not None
        self._path = Path(plan.job.checkpoint)
        self._writing = threading.Lock()
        self._selection = _selection(plan)
        files = [] if plan.job.follow else plan.timeline.files
        digest = cache(_digest)  # members share a file, and a resume asks for the same digests twice
        self.saved = _load(self._path)
        if self.saved is not None:
            self._check_selection(self.saved)
            self._check_files(self.saved, files, plan.timeline.order, digest)
        self._files = _fingerprints(files, digest)

    def save(self, **progress: Any) -> None:
        checkpoint = Checkpoint(selection=self._selection, files=self._files, **progress)
        try:
            with self._writing:  # a save that was cancelled may still be running on its thread
                write_atomically(self._path, msgspec.json.encode(checkpoint))
        except OSError as error:
            raise DestinationError(f"cannot write the checkpoint {self._path}: {error.strerror}") from error

    def _check_selection(self, saved: Checkpoint) -> None:
        for key in saved.selection | self._selection:
            if (was := saved.selection.get(key)) != (now := self._selection.get(key)):
                raise self._misfit(f"it was made with {key} = {was!r}, and this job has {now!r}")

    def _check_files(
        self, saved: Checkpoint, files: Sequence[ArchiveFile], order: Sequence[int], digest: _Digest
    ) -> None:
        """A file may be renamed or moved, and one that is not finished may grow."""
        if len(saved.files) != len(files):
            odd = sorted({file.name for file in saved.files} ^ {encodable(file.name) for file in files})
            raise self._misfit(
                f"it knows {len(saved.files)} files and the job now has {len(files)}: see {odd[0]}"
            )
        begun = set(order[: saved.cursor.opened])
        for file_id, (known, file) in enumerate(zip(saved.files, files, strict=True)):
            is_finished = saved.is_finished or (file_id in begun and file_id not in saved.cursor.positions)
            has_grown = _size_on_disk(file) > known.size
            if (digest(file.path, known.size), file.member) != (known.digest, known.member):
                raise self._misfit(f"{file.name} has changed since it was made")
            if has_grown and is_finished:
                raise self._misfit(
                    f"{file.name} has grown since it was played; --follow reads files that grow"
                )

    def _misfit(self, reason: str) -> JobError:
        return JobError(f"cannot resume from {self._path}: {reason}. Delete it to start over", "checkpoint")


def _load(path: Path) -> Checkpoint | None:
    try:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Versioned).version) != VERSION:
            raise JobError(
                f"{path} is a version {version} checkpoint; this release reads {VERSION}", "checkpoint"
            )
        return msgspec.json.decode(content, type=Checkpoint)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise JobError(f"cannot read the checkpoint {path}: {error.strerror}", "checkpoint") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        message = f"the checkpoint {path} is empty or damaged ({error}). Delete it to start over"
        raise JobError(message, "checkpoint") from None


def _selection(plan: Plan) -> dict[str, Any]:
    """All that decides which messages a run has, in what order, and for which outputs. Pace does not."""
    job = plan.job
    time_selects = len(plan.timeline.files) > 1 or job.sort or job.window or plan.timeline.slice.is_timed
    names = options_affecting("records", "messages") + (
        STAMP_OPTIONS if time_selects and not job.follow else ()
    )
    selection: dict[str, Any] = {
        name.rstrip("_"): value if isinstance(value, Struct | list) else str(value)  # 3 and "3" are the same
        for name, value in job.given(names).items()
    }
    for spec in plan.specs:
        for name in ("type", "subject", "header", "where", "map", "format"):
            if value := getattr(spec, name):
                selection[f"{name} of output {spec.name}"] = value
    if job.shard is not None and not job.follow:  # a record's share depends on its file's name
        keys_in_order = "\0".join(encodable(file.key) for file in plan.timeline.files)
        selection["file names"] = hashlib.sha256(keys_in_order.encode()).hexdigest()[:16]
    return dict(msgspec.json.decode(msgspec.json.encode(selection)))


def _fingerprints(files: Sequence[ArchiveFile], digest: _Digest) -> list[Fingerprint]:
    return [
        Fingerprint(encodable(file.name), file.member, size := _size_on_disk(file), digest(file.path, size))
        for file in files
    ]


def _size_on_disk(file: ArchiveFile) -> int:
    return file.size if file.member is None or file.path is None else file.path.stat().st_size


def _digest(path: Path | None, size: int) -> str:
    """Samples spread from the first byte to the last, so that whatever shifts an offset changes one."""
    assert path is not None
    digest = hashlib.sha256()
    try:
        with path.open("rb", buffering=0) as content:
            if size <= _SAMPLES * _SAMPLE_BYTES:
                digest.update(content.read(size))
            else:
                for sample in range(_SAMPLES):
                    content.seek((size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1))
                    digest.update(content.read(_SAMPLE_BYTES))
    except OSError:
        return "unreadable"
    return digest.hexdigest()[:32]
