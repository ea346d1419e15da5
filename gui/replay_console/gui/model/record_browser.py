"""Moves through the records: the selection, the next match, go-to, and following the playhead."""

import asyncio
import re
from contextlib import suppress

from msgspec.structs import replace

from replay_console.core import Detail, JobError, ReplayError, Slice, close_archive, detail, number_at, rows
from replay_console.gui.model.archive_index import ArchiveIndex
from replay_console.gui.model.archive_queries import ArchiveQueries
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.player import Player
from replay_console.gui.model.record_pages import RecordPages
from replay_console.gui.model.scale import WHOLE, RecordOrTime
from replay_console.gui.model.search import Search

MOST_SELECTED = 10_000
FOLLOW_SECONDS = 0.2


class RecordBrowser:
    def __init__(
        self, index: ArchiveIndex, search: Search, player: Player, notices: Notices, queries: ArchiveQueries
    ) -> None:
        self._index, self._search, self._player = index, search, player
        self._notices, self._queries = notices, queries
        self._reading, self._going, self._following = (queries.new_task() for _ in range(3))
        self._anchor = 1  # where a selection of several began
        self._wanted_step: int | None = None  # to a match that the search has not reached yet
        self._has_stepped = self._only_matches = False
        self._run_seen: object = None
        self.pages = RecordPages(index, search, queries)
        self.current: int | None = None  # a record's number
        self.selected: set[int] = set()
        self.detail: Detail | None = None  # of the current record or, until that is read, of the one before
        self.is_following = True
        self.is_in_view = True  # rows that nobody sees are not worth following
        self.changed = self.pages.changed
        queries.process.prepare()
        index.source_changed.connect(self._start_over)
        self.pages.job_changed.connect(self._read_detail)
        self.pages.changed.connect(self._select_first)
        search.started.connect(self._note_new_search)
        search.changed.connect(self._follow_search)
        player.began.connect(lambda: self.follow(True))
        player.changed.connect(self._follow_run)

    @property
    def position(self) -> RecordOrTime | None:
        """That of the current record, once it has been read."""
        row = self.pages.row(self.current or 0) or (self.detail.row if self.detail else None)
        return RecordOrTime(row.n, row.time) if row and row.n == self.current else None

    def select(self, number: int, *, extend: bool = False, toggle: bool = False) -> None:
        """`extend` selects all from the last record that was chosen, and `toggle` adds or removes one."""
        self.is_following, self._wanted_step = False, None
        self._going.cancel()
        if extend:
            first, last = sorted(map(self.pages.place_of, (self._anchor, number)))
            self.selected = set(self.pages.numbers(first, min(last + 1, first + MOST_SELECTED)))
        else:
            self._anchor, self.selected = number, self.selected ^ {number} if toggle else {number}
        self._make_current(number)

    def move(self, steps: int, *, extend: bool = False) -> None:
        place = min(max(self.pages.place_of(self.current or 1) + steps, 0), self.pages.count - 1)
        for number in self.pages.numbers(place, place + 1):
            self.select(number, extend=extend)

    def scroll_to(self, top: int) -> None:
        self.is_following = False
        self.pages.scroll_to(top)

    def resize(self, height: int) -> None:
        """If the current record is in view, it stays so."""
        pages = self.pages
        below_top = pages.place_of(self.current or 1) - pages.top
        if height <= below_top < pages.height:
            pages.top += below_top - height + 1
        pages.resize(height)

    def follow(self, is_on: bool) -> None:
        self.is_following, self._run_seen = is_on, None
        self._follow_run()
        self.changed.emit()

    def step_to_match(self, step: int) -> None:
        """To the next match, or with -1 the one before. Past either end it wraps around."""
        matches, here = self._search.matches, self.current or 0
        self._wanted_step = None
        if matches is None:
            return
        # The first step of a search may stay on the current record, or a match there would be passed over.
        number = matches.before(here) if step < 0 else matches.after(here - (not self._has_stepped))
        if number is None and self._search.is_running:
            self._wanted_step = step
        elif number := number or (matches.before(2**62) if step < 0 else matches.after(0)):
            self._has_stepped = True
            self.select(number)

    def show(self, position: RecordOrTime, *, then_follow: bool = False) -> None:
        """Select the record with that number, or the first at or after that time."""
        self._going.start(self._go_to(position, then_follow))

    def go_to(self, text: str) -> None:
        """`text` is a record's number or a time."""
        with self._notices.on_failure("Cannot go there"):
            self.show(self._read_position(text.strip()))

    async def detail_of(self, number: int) -> Detail:
        """Raises ReplayError."""
        return await self._queries.ask(detail, self.pages.job, number)

    async def reopen(self) -> None:
        """The next rows are read from the files as they are now."""
        with suppress(ReplayError):
            await self._queries.process.ask(close_archive)

    def _read_position(self, text: str) -> RecordOrTime:
        digits, scale = text.removeprefix("#").replace(",", ""), self._index.scale
        row = self.pages.rows[0] if self.pages.rows else None
        is_timed = bool(row and row.time is not None)
        if re.fullmatch(r"[0-9]{1,18}", digits) and (len(digits) < 10 or not is_timed):  # more is epoch time
            return RecordOrTime(record=max(int(digits), 1))
        if not (row and is_timed):
            raise JobError(f"{text!r} is not a record's number, and these records have no times")
        job = replace(self.pages.job, **WHOLE | {"from_": text})
        return RecordOrTime(time=Slice(job, scale.start if scale and scale.is_timed else row.time).start)

    async def _go_to(self, position: RecordOrTime, then_follow: bool) -> None:
        with self._notices.on_failure("Cannot go there"):
            number = position.record or await self._queries.ask(number_at, self._index.source, position.time)
            if not number or not await self._queries.ask(rows, self._index.source, [number]):
                raise JobError("the archive ends before that")
            matches = self._search.shown_matches
            self._going.forget()
            self.select(
                number if matches is None else matches.after(number - 1) or matches.before(number) or number
            )
            self.is_following = then_follow

    def _make_current(self, number: int) -> None:
        if number != self.current:
            self.current = number
            self._read_detail()
        self.pages.reveal(number)

    def _start_over(self) -> None:
        self._reading.cancel()
        self._going.cancel()
        self.current, self.selected, self.detail = None, set(), None

    def _select_first(self) -> None:
        """So that the inspector has something to show."""
        if self.current is None and self.pages.rows:
            self.current = self._anchor = self.pages.rows[0].n
            self.selected = {self.current}
            self._read_detail()

    def _read_detail(self) -> None:
        async def read(number: int) -> None:
            try:
                self.detail = await self.detail_of(number)
            except ReplayError:  # the rows say what is wrong
                self.detail = None
            self.changed.emit()

        if self.current and self.pages.job.paths:
            self._reading.start(read(self.current))

    def _note_new_search(self) -> None:
        self._has_stepped, self._wanted_step = False, None
        if self._only_matches and self._search.shown_matches is not None:
            self.pages.top = 0

    def _follow_search(self) -> None:
        only_matches = self._search.shown_matches is not None
        if only_matches != self._only_matches:  # the current record stays in view
            self._only_matches = only_matches
            self.pages.scroll_to(self.pages.place_of(self.current or 1) - self.pages.height // 3)
        if self._wanted_step:
            self.step_to_match(self._wanted_step)
        self.pages.update()

    def _follow_run(self) -> None:
        now = self._player.snapshot
        seen, self._run_seen = self._run_seen, (now.state, now.record, now.paused_before)
        if seen == self._run_seen or self._index.is_live or not self._player.has_played:
            return
        if now.state == "paused" and (number := now.paused_before or (self.is_following and now.record)):
            self._following.cancel()
            self.is_following, self._anchor, self.selected = True, number, {number}
            self.pages.follow(number)
            self._make_current(number)
        elif self.is_following and self.is_in_view and now.record and not self._following.is_busy:
            self._following.start(self._keep_playhead_in_view())

    async def _keep_playhead_in_view(self) -> None:
        # Reading rows takes time from the replay, so a slow archive is followed less often.
        await asyncio.sleep(
            max(FOLLOW_SECONDS, self.pages.read_seconds * (30 if self._player.is_flat_out else 3))
        )
        must_read_to_it = self._index.records is None and self._player.is_flat_out
        if self.is_following and not must_read_to_it and not self.pages.is_loading:
            self.pages.follow(self._player.snapshot.record)
