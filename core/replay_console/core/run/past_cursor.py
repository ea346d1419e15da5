"""Lets a run resume where no cursor can point, such as among the results of one mapped record.

From a given cursor the stages always make the same messages, so it is enough to count what came after it.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import astuple

from replay_console.core.batch import Batch
from replay_console.core.events import FileReport


class PastCursor(Struct, frozen=True, omit_defaults=True):
    """What is already done beyond a checkpoint's cursor. Checkpoints store this."""

    messages: int = 0
    failures: int = 0
    filtered: int = 0
    files: int = 0

    def plus(self, piece: Batch, times: int = 1) -> "PastCursor":
        counts = len(piece), len(piece.failures), len(piece.filtered), len(_file_reports(piece))
        return PastCursor(
            *(max(mine + times * more, 0) for mine, more in zip(astuple(self), counts, strict=True))
        )

    def leave_out(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The batches from the cursor on, without what is done."""
        done, nothing = self, PastCursor()
        for batch in batches:
            if done == nothing:
                yield batch
                continue
            rest, ended = batch[done.messages :], _file_reports(batch)[: done.files]
            rest.failures, rest.filtered = batch.failures[done.failures :], batch.filtered[done.filtered :]
            rest.reports = [report for report in batch.reports if report not in ended]
            if (done := done.plus(batch, times=-1)) != nothing:
                rest.cursor_before = rest.cursor_after = None
            yield rest


def split_at_last_cursor(piece: Batch) -> list[Batch]:
    """If no cursor can point to its end: the part up to the last place that has one, and the rest."""
    if piece.cursor_after is None and piece.cursor_before is not None:
        for row in reversed(range(len(piece.resumes or ()))):
            if piece.resumes and (number := piece.resumes[row]) is not None:
                return [piece[: row + 1].between(0, number), piece[row + 1 :].between(number, None)]
    return [piece]


def _file_reports(batch: Batch) -> list[FileReport]:
    return [report for report in batch.reports if isinstance(report, FileReport)]
