"""Keeps one side's messages in a temporary file, so that memory holds only a digest of each."""

import pickle
import tempfile
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from replay_console.core.batch import Batch
from replay_console.core.comparison.pairing import Flags
from replay_console.core.errors import ReplayError

_BLOCK_ROWS = 256  # small, since a shuffled side is read back in any order


class MessageFile:
    def __init__(self, batches: Iterable[Batch], digest: Callable[[Batch], Iterable[int]]) -> None:
        self._first_rows, self._offsets, digests = array("q"), array("q"), array("q")
        self._block = lru_cache(8)(self._read_block)
        try:
            self._file = tempfile.TemporaryFile(prefix="replay-console-diff-")  # noqa: SIM115 - see close
            for batch in batches:
                for start in range(0, len(batch), _BLOCK_ROWS):
                    block = Batch.join([batch[start : start + _BLOCK_ROWS]])  # only the columns
                    self._first_rows.append(len(digests))
                    self._offsets.append(self._file.tell())
                    pickle.dump(block, self._file, pickle.HIGHEST_PROTOCOL)
                    digests.extend(digest(block))
            self._file.flush()
        except OSError as error:
            raise ReplayError(
                f"cannot compare in {tempfile.gettempdir()}: {error.strerror}; set TMPDIR"
            ) from error
        self.digests = np.frombuffer(digests, np.int64)

    def __len__(self) -> int:
        return len(self.digests)

    def __getitem__(self, row: int) -> Batch:
        """One message, alone in a batch."""
        index = bisect_right(self._first_rows, row) - 1
        start = row - self._first_rows[index]
        return self._block(index)[start : start + 1]

    def digest_again(self, wanted: Flags, digest: Callable[[Batch], Iterable[int]]) -> None:
        """Replace the digests of the wanted rows."""
        for index, first in enumerate(self._first_rows):
            stop = self._first_rows[index + 1] if index + 1 < len(self._first_rows) else len(self)
            if len(rows := np.flatnonzero(wanted[first:stop])):
                self.digests[first + rows] = list(digest(self._read_block(index).pick(rows.tolist())))

    def close(self) -> None:
        self._file.close()

    def _read_block(self, index: int) -> Batch:
        self._file.seek(self._offsets[index])
        block: Batch = pickle.load(self._file)
        return block
