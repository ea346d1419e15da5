"""Numbers the records in playing order, and knows the cursor at each of them."""

from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor, Position
from replay_console.core.events import FileReport


class Numbering:
    """`cursor` is always the one after the last batch that `numbered` returned."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self._begun: dict[int, Position] = {}

    @property
    def open_files(self) -> int:
        return len(self.cursor.positions) + len(self._begun)

    def begin(self, file_id: int, position: Position) -> None:
        self._begun[file_id] = position

    def numbered(self, batch: Batch) -> Batch:
        """Give the batch its numbers and cursors. A file's report ends that file."""
        before = self.cursor
        if self._begun:
            opened = before.opened + len(self._begun)
            before = replace(before, opened=opened, positions=before.positions | self._begun)
            self._begun = {}
        batch.numbers = range(before.number, before.number + len(batch))
        batch.cursor_before = partial(
            _cursor_inside, before, Batch(origins=batch.origins, ordinals=batch.ordinals)
        )
        self.cursor = after = batch.cursor_before(batch.numbers.stop)
        for report in batch.reports:
            if isinstance(report, FileReport):
                after.positions.pop(report.file_id, None)
        batch.cursor_after = lambda: after
        return batch


def _cursor_inside(before: Cursor, rows: Batch, number: int) -> Cursor:
    count = number - before.number
    positions = dict(before.positions)
    if count > 0:
        for file_id, index in _last_rows(rows, count, len(positions)).items():
            positions[file_id] = rows.origins[index].position_after(rows.ordinals[index])
    return replace(before, number=number, positions=positions)


def _last_rows(rows: Batch, count: int, open_files: int) -> dict[int, int]:
    """Each file's last row among the first `count`."""
    if isinstance(rows.ordinals, range):  # so all are from one file
        return {rows.origins[0].file: count - 1}
    # Where files interleave, the last few rows usually show them all.
    for start in (max(count - 8 * open_files, 0), 0):
        found = dict(
            zip(map(attrgetter("file"), rows.origins[start:count]), range(start, count), strict=True)
        )
        if len(found) == open_files:
            break
    return found
