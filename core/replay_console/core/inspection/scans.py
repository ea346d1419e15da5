"""Passes over a whole archive that report their progress, for a view to run in the background."""

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from io import FileIO
from itertools import chain, islice
from pathlib import Path
from time import monotonic
from typing import BinaryIO

from msgspec import Struct

from replay_console.core.archive.compressors import Codec, codec_of
from replay_console.core.archive.paths import would_read
from replay_console.core.archive.stream import BLOCK_SIZE
from replay_console.core.errors import JobError, ReplayError
from replay_console.core.inspection.browser import whole_archive
from replay_console.core.inspection.match_list import entries
from replay_console.core.inspection.query import Query
from replay_console.core.inspection.searching import Searched, searched
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.outputs.sink import Sink
from replay_console.core.serializers.choice import serializer_for

REPORT_SECONDS = 0.1


class Progress(Struct, frozen=True):
    matches: int = 0
    records: int = 0  # searched so far
    share: float = 0  # of the archive, from 0 to 1
    done: bool = False
    problems: int = 0  # records and files that could not be searched or written
    first_problem: str | None = None


def search(
    job: Job, query: Query, path: str | os.PathLike[str], secrets: Secrets | None = None
) -> Generator[Progress]:
    """Writes the matches to `path`, for a MatchList to read. Raises JobError."""

    def listed() -> Generator[Searched]:
        with open(path, "wb", buffering=0) as file:
            for step in searched(whole_archive(job), query, secrets):
                file.write(entries(step.batch, step.rows))
                yield step

    return _progress(listed())


def export(
    job: Job, query: Query, path: str | os.PathLike[str], secrets: Secrets | None = None
) -> Generator[Progress]:
    """Writes the matching records, in the format of the extension. The file appears once it is whole.

    Records with subjects of their own go into a .jsonl file as a capture.
    """
    target = Path(path)
    if target.exists() and would_read(job, target):
        raise JobError(f"{target} is part of the archive; export to another file", "path")
    return _progress(_exported(searched(whole_archive(job), query, secrets), target))


def _exported(steps: Iterable[Searched], target: Path) -> Generator[Searched]:
    steps = iter(steps)
    first = list(islice(steps, 1))
    keeps_subjects = ".jsonl" in target.suffixes and any(step.has_own_subjects for step in first)
    serializer = serializer_for("capture" if keeps_subjects else None, str(target))(can_revise=True)
    partial, spare = (target.with_name(f".{target.name}.{suffix}") for suffix in ("partial", "new"))

    def rewrite(change: Callable[[BinaryIO], Iterable[bytes]], codec: Codec | None = None) -> None:
        with partial.open("rb") as old, closing(Sink(FileIO(spare, "w"), codec)) as new:
            for data in chain([b""], change(old)):  # even an empty file gets its compression's frame
                new.write(data)
            new.seal()
        spare.replace(partial)

    try:
        partial.write_bytes(serializer.head)
        for step in chain(first, steps):
            matches = step.batch.pick(step.rows).readable()
            matches = matches.without(serializer.screen(matches)) if matches else matches
            if matches:
                data = serializer.encode(matches)
                if (revision := serializer.revision()) is not None:
                    rewrite(revision)
                _append(partial, data)
            yield step._replace(problems=[*step.problems, *matches.failures])
        _append(partial, serializer.foot)
        if codec := codec_of(target):
            rewrite(lambda file: iter(lambda: file.read(BLOCK_SIZE), b""), codec)
        partial.replace(target)
    except OSError as error:
        raise ReplayError(f"cannot write {target}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
        spare.unlink(missing_ok=True)


def _append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)


def _progress(steps: Generator[Searched]) -> Generator[Progress]:
    matches = records = problems = 0
    first_problem, due = None, 0.0
    with closing(steps):
        for step in steps:
            is_first_match = bool(step.rows) and not matches
            matches, records = matches + len(step.rows), records + len(step.batch)
            problems += len(step.problems)
            first_problem = first_problem or next(map(str, step.problems), None)
            if is_first_match or monotonic() >= due:
                yield Progress(matches, records, step.share, False, problems, first_problem)
                due = monotonic() + REPORT_SECONDS
    yield Progress(matches, records, 1, True, problems, first_problem)
