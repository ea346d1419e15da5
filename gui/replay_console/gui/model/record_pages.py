"""The rows that are in view, out of an archive of any size. Only they and their neighbours are in memory."""

import time
from collections.abc import Sequence

from replay_console.core import Job, JobError, ReplayError, Row, options, rows
from replay_console.gui.model.archive_index import ArchiveIndex
from replay_console.gui.model.archive_queries import ArchiveQueries, messages_of
from replay_console.gui.model.search import Search
from replay_console.gui.model.signal import Signal

READ_AHEAD = 60  # rows, on each side of those in view
MOST_CACHED = 2000
SLOW_SECONDS = 0.3


class RecordPages:
    """A row's place counts from 0 down the list. With only matches shown, it is not its record's number."""

    def __init__(self, index: ArchiveIndex, search: Search, queries: ArchiveQueries) -> None:
        self._index, self._search, self._queries = index, search, queries
        self._loading = queries.new_task()
        self._asked_at = 0.0
        self._cache: dict[int, Row] = {}
        self._last_seen = 0  # the highest record number that is known to exist
        self._last_possible: int | None = None
        self._wanted_job = Job()
        self.job = Job()  # without any option that is wrong, as a half-typed filter is
        self.fields: list[str] = []  # those that have a column
        self.top = 0
        self.height = 30
        self.rows: list[Row] = []  # the old ones stay until the new ones are read
        self.problem = ""
        self.read_seconds = 0.0  # how long the last page took
        self.changed = Signal()
        self.job_changed = Signal()
        index.source_changed.connect(self._start_over)
        index.changed.connect(self._follow_job)

    @property
    def count(self) -> int:
        """Until the archive is indexed, one more than have been seen."""
        if (matches := self._search.shown_matches) is not None:
            return len(matches)
        if not self.job.paths:
            return 0
        known = (self._index.records, self._last_possible, self._last_seen + 1)
        return min(next(count for count in known if count is not None), self._last_possible or 2**62)

    @property
    def is_loading(self) -> bool:
        return self._loading.is_busy

    def numbers(self, start: int, stop: int) -> Sequence[int]:
        """Those of the records at these places."""
        start = max(start, 0)
        if (matches := self._search.shown_matches) is not None:
            return matches[start:stop]
        ends = (stop, self._index.records, self._last_possible)
        return range(start + 1, min(end for end in ends if end is not None) + 1)

    def place_of(self, number: int) -> int:
        """That of the record or, if it is hidden, of the next one."""
        matches = self._search.shown_matches
        return number - 1 if matches is None else matches.rank(number)

    def row(self, number: int) -> Row | None:
        return self._cache.get(number)

    def scroll_to(self, top: int) -> None:
        self.top = top
        if time.monotonic() - self._asked_at > SLOW_SECONDS:
            self._loading.cancel()  # the rows that it is still reading are no longer wanted
        self.update()

    def reveal(self, number: int) -> None:
        """Scroll to a record that exists. If it is far away, it ends up near the middle."""
        self._last_seen = max(self._last_seen, number + self.height)
        place = self.place_of(number)
        if not self.top - 1 <= place <= self.top + self.height:
            self.scroll_to(place - self.height * 2 // 5)
        else:
            self.scroll_to(min(max(self.top, place - self.height + 1), place))

    def follow(self, number: int) -> None:
        """Keep a record that exists in view, with the next few below it."""
        self._last_seen = max(self._last_seen, number + self.height)
        place, lowest = self.place_of(number), self.height * 2 // 3
        if not self.top <= place <= self.top + lowest:
            self.scroll_to(place - lowest)

    def resize(self, height: int) -> None:
        self.height = max(height, 1)
        self.update()

    def set_fields(self, fields: list[str]) -> None:
        self.fields, self.rows = list(dict.fromkeys(fields)), []
        self._read_again()

    def update(self) -> None:
        self.top = max(min(self.top, self.count - self.height), 0)
        if not self._show_cached(self.top) and not self._loading.is_busy and not self.problem:
            self._asked_at = time.monotonic()
            self._loading.start(self._load())
        self.changed.emit()

    def _start_over(self) -> None:
        self.top, self.rows, self._last_seen, self._last_possible = 0, [], 0, None
        self.job = self._wanted_job = messages_of(self._index.job)
        self._read_again()

    def _follow_job(self) -> None:
        if (job := messages_of(self._index.job)) != self._wanted_job:
            self.job = self._wanted_job = job
            self._read_again()
        else:
            self.update()

    def _read_again(self) -> None:
        self._loading.cancel()
        self._cache, self.problem = {}, ""
        self.update()
        self.job_changed.emit()

    def _show_cached(self, top: int) -> bool:
        # One more than fit, since the last is partly in view.
        numbers = self.numbers(top, top + self.height + 1) if self.job.paths else ()
        found = list(map(self._cache.get, numbers))
        if all(found):
            self.rows = list(filter(None, found))
        return all(found)

    async def _load(self) -> None:
        try:
            while not self._show_cached(top := self.top):
                self._asked_at = time.monotonic()
                # Matches may lie far apart, so that each costs a jump of its own.
                spare = READ_AHEAD if self._search.shown_matches is None else 0
                if len(self._cache) > MOST_CACHED:
                    self._cache.clear()
                near = self.numbers(top - spare, top + self.height + 1 + spare)
                wanted = [number for number in near if number not in self._cache]
                self._take(wanted, await self._queries.ask(rows, self.job, wanted, self.fields))
                self.read_seconds = time.monotonic() - self._asked_at
                self._show_cached(top)
                self.changed.emit()
        except ReplayError as error:
            wrong = error.field if isinstance(error, JobError) else None
            if wrong and wrong in self.job.given(options()) and not self._index.source.is_given(wrong):
                self.job = self.job.without([wrong])
                self._loading.forget()
                return self._read_again()
            self.problem = str(error)
        self._loading.forget()
        self.changed.emit()

    def _take(self, wanted: list[int], found: list[Row]) -> None:
        self._cache.update((row.n, row) for row in found)
        self._last_seen = max([self._last_seen, *(row.n for row in found)])
        if len(found) < len(wanted):
            if self._search.shown_matches is not None:
                raise ReplayError("the archive has changed since it was searched; press F5")
            self._last_possible = wanted[len(found)] - 1
            self.top = max(min(self.top, self.count - self.height), 0)
