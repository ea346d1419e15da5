"""The checkpoint file: what it holds, and whether it fits the job that wants to resume from it."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from replay_console.core.cursor import Cursor
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.job.destinations import output_specs
from replay_console.core.job.model import STAMP_OPTIONS, Job, OutputSpec, options_affecting
from replay_console.core.outcome import Summary
from replay_console.core.run.past_cursor import PastCursor
from replay_console.core.run.plan import Plan
from replay_console.core.run.resumable_log import Kept
from replay_console.core.sources.fingerprint import Fingerprint
from replay_console.core.system.sharing import open_shared
from replay_console.core.system.storing import encodable, locked, write_atomically

VERSION = 1


class Checkpoint(Struct, kw_only=True):
    version: int = VERSION
    is_finished: bool = False
    cursor: Cursor
    past_cursor: PastCursor = PastCursor()
    summary: Summary
    outputs: dict[str, Any]  # each output's own state
    dead_letters: Kept | None
    mask_key: str | None = None  # only one that was drawn, and only until the run is finished
    fault_log: Kept | None = None
    selection: dict[str, Any]
    files: list[Fingerprint]  # by file id; a follow keeps its own in the cursor


class _Versioned(Struct):
    version: int


def unfinished(path: str | os.PathLike[str]) -> Summary | None:
    """The counts of the interrupted run that left this checkpoint, if one did."""
    try:
        saved = _load(Path(os.path.expanduser(path)))
    except JobError:
        return None
    return None if saved is None or saved.is_finished else saved.summary


def saved_seed(job: Job) -> int | None:
    saved = _load(Path(os.path.expanduser(job.checkpoint))) if job.checkpoint and job.fault else None
    return saved.summary.seed if saved else None


class CheckpointFile:
    def __init__(self, plan: Plan) -> None:
        """Raises JobError if there is a checkpoint that this job must not resume from."""
        assert plan.job.checkpoint is not None
        self._path = Path(plan.job.checkpoint)
        self._writing = threading.Lock()
        self._as_read = self.saved = saved = _load(self._path)
        change = None
        if saved is not None:
            change = plan.timeline.prepare_resume(saved.files, saved.cursor, is_finished=saved.is_finished)
        self._selection = _selection(plan)
        if plan.mask is not None and saved is not None and saved.mask_key is not None:
            plan.mask.use_drawn_key(saved.mask_key)
        self._mask_key = None if plan.mask is None else plan.mask.drawn_key
        if saved is not None:
            self._check_selection(saved)
        if change is not None:
            raise self._refusal(change)
        if saved is not None:
            self.saved = replace(saved, cursor=plan.timeline.migrated(saved.files, saved.cursor))
        self._files = plan.timeline.fingerprints()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Locks it. Raises JobError if another run is using it, or has done so since it was read."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self._path))
            except BlockingIOError:
                message = f"another run is using the checkpoint {self._path}; wait for it, or name another"
                raise JobError(message, "checkpoint") from None
            except OSError as error:
                raise JobError(
                    f"cannot write the checkpoint {self._path}: {error.strerror}", "checkpoint"
                ) from error
            if _load(self._path) != self._as_read:
                raise JobError(
                    f"another run has just changed the checkpoint {self._path}; start again", "checkpoint"
                )
            yield

    def save(self, **progress: Any) -> None:
        checkpoint = Checkpoint(selection=self._selection, files=self._files, **progress)
        checkpoint.mask_key = None if checkpoint.is_finished else self._mask_key
        try:
            with self._writing:  # a save that was cancelled may still be running on its thread
                is_private = checkpoint.mask_key is not None
                write_atomically(self._path, msgspec.json.encode(checkpoint), is_private=is_private)
        except OSError as error:
            raise DestinationError(f"cannot write the checkpoint {self._path}: {error.strerror}") from error

    def _check_selection(self, saved: Checkpoint) -> None:
        for key in saved.selection | self._selection:
            was, now = saved.selection.get(key), self._selection.get(key)
            # Release 0.1.0 let unmatched subjects through without this rule, so its runs may add it.
            if was != now and not (key == "remap" and was and now == [*was, ">=>"]):
                raise self._refusal(f"it was made with {key} = {was!r}, and this job has {now!r}")

    def _refusal(self, reason: str) -> JobError:
        return JobError(f"cannot resume from {self._path}: {reason}. Delete it to start over", "checkpoint")


def _load(path: Path) -> Checkpoint | None:
    try:
        with open_shared(path) as file:
            content = file.read()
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
    time_selects = len(plan.timeline.parts) > 1 or job.sort or job.window or plan.timeline.slice.is_timed
    selection = _deciding_options(job, plan.specs, bool(time_selects) and not plan.timeline.traits.is_endless)
    if plan.mask is not None:
        selection["mask key"] = plan.mask.key_digest
    # A record's share depends on its file's name.
    if job.shard is not None and not plan.timeline.traits.is_endless:
        keys_in_order = "\0".join(encodable(file.key) for file in plan.timeline.parts)
        selection["file names"] = hashlib.sha256(keys_in_order.encode()).hexdigest()[:16]
    return dict(msgspec.json.decode(msgspec.json.encode(selection)))


def _deciding_options(job: Job, specs: list[OutputSpec], with_times: bool) -> dict[str, Any]:
    names = options_affecting("records", "messages") + (STAMP_OPTIONS if with_times else ())
    selection: dict[str, Any] = {
        name.rstrip("_"): value if isinstance(value, Struct | list) else str(value)  # 3 and "3" are the same
        for name, value in job.given(names).items()
    }
    for spec in specs:
        for name in ("type", "subject", "header", "where", "map", "format"):
            if value := getattr(spec, name):
                selection[f"{name} of output {spec.name}"] = value
    return selection


def changes_that_prevent_resuming(old: Job, new: Job) -> list[str]:
    """Their names. It reads no file, so it counts the stamp options even where they would not matter."""
    was, now = (_deciding_options(job, output_specs(job), with_times=True) for job in (old, new))
    return [name for name in was | now if was.get(name) != now.get(name)]
