"""Searches the whole archive in the background, and filters or exports by the matches."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from uuid import uuid4

from replay_console.core import (
    MatchList,
    Progress,
    Query,
    ReplayError,
    both_wheres,
    export,
    search,
    units,
    where_for_query,
)
from replay_console.gui.model.archive_index import ArchiveIndex
from replay_console.gui.model.archive_queries import ArchiveQueries
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.signal import Signal

Mode = Literal["text", "regex", "jq"]
TYPING_PAUSE = 0.3  # seconds


class Search:
    def __init__(
        self, draft: Draft, index: ArchiveIndex, notices: Notices, new_queries: Callable[[], ArchiveQueries]
    ) -> None:
        self._draft, self._index, self._notices = draft, index, notices
        self._searcher, self._exporter = new_queries(), new_queries()
        self._searching, self._exporting = self._searcher.new_task(), self._exporter.new_task()
        self._folder: TemporaryDirectory[str] | None = None
        self._where: str | None = None  # the job's, as last seen
        self.mode: Mode = "text"
        self.text = ""
        self.matches_case = False
        self.wants_only_matches = False
        self.matches: MatchList | None = None
        self.progress = Progress()
        self.error = ""
        self.started = Signal()  # the matches are those of another search, or none
        self.changed = Signal()
        index.source_changed.connect(self._start)
        draft.changed.connect(self._follow_where)
        draft.loaded.connect(self._clear)

    @property
    def query(self) -> Query:
        if self.mode == "jq":
            return Query(where=self.text)
        # Without letters the case cannot matter, and an exact search is quicker.
        ignore_case = not self.matches_case and self.text.lower() != self.text.upper()
        text, regex = (self.text, None) if self.mode == "text" else (None, self.text)
        return Query(text=text, regex=regex, ignore_case=ignore_case)

    @property
    def is_running(self) -> bool:
        return self._searching.is_busy and not (self.progress.done or self.error)

    @property
    def shown_matches(self) -> MatchList | None:
        """The matches, if the other records are hidden."""
        return self.matches if self.wants_only_matches else None

    def prepare(self) -> None:
        self._searcher.process.prepare()

    def find(self, mode: Mode, text: str, *, is_typed: bool = False) -> None:
        self.mode, self.text = mode, text
        self._start(TYPING_PAUSE if is_typed else 0)

    def match_case(self, matches_case: bool) -> None:
        self.matches_case = matches_case
        self._start()

    def show_only_matches(self, is_on: bool) -> None:
        self.wants_only_matches = is_on
        self.changed.emit()

    def narrow(self, where: str) -> None:
        """Find only those of the matches that also meet a jq condition."""
        self.find("jq", both_wheres(where_for_query(self.query) if self.text else None, where))

    def cancel(self) -> None:
        """The matches so far stay."""
        self._searching.cancel()
        self.changed.emit()

    def use_as_filter(self) -> None:
        if self.text and not (self.mode == "jq" and self.text == self._draft.job.where):
            self.add_filter(where_for_query(self.query))

    def add_filter(self, where: str) -> None:
        """Unlike a search, this changes what the job sends."""
        old = self._draft.job.where
        self._clear()  # so that the rows follow the new filter
        self._draft.set(where=both_wheres(old, where))
        text = f"From the next start, the job sends only records where {self._draft.job.where}"
        text += " (of a masked field it reads the real value, not the pseudonym)" * bool(self._draft.job.mask)
        self._notices.tell(text, offers={"Undo": lambda: self._draft.set(where=old)})

    def export(self, path: Path) -> None:
        self._exporting.start(self._export(self.query, path))

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def _clear(self) -> None:
        self.wants_only_matches = False
        self.find("text", "")

    def _follow_where(self) -> None:
        """The rows show what the job's filter keeps, unless the user is searching for something else."""
        job = self._draft.job  # with a mask, the filter reads real values that a search cannot see
        old, self._where = self._where, None if job.mask else job.where
        if old != self._where and (not self.text or (self.mode, self.text) == ("jq", old)):
            self.wants_only_matches = bool(self._where)
            self.find("jq" if self._where else "text", self._where or "")

    def _start(self, delay: float = 0) -> None:
        self._searching.cancel()
        self.matches, self.progress, self.error = None, Progress(), ""
        if self.text and self._index.source.paths:
            self._folder = self._folder or TemporaryDirectory(
                prefix="replay-console-", ignore_cleanup_errors=True
            )
            for old in Path(self._folder.name).iterdir():
                with suppress(OSError):  # on Windows, while the last search still has it open
                    old.unlink()
            self.matches = MatchList(path := Path(self._folder.name, uuid4().hex))
            self._searching.start(self._search(path, delay))
        self.started.emit()
        self.changed.emit()

    async def _search(self, path: Path, delay: float) -> None:
        await asyncio.sleep(delay)
        try:
            await self._searcher.follow(self._take, search, self._index.source, self.query, path)
        except ReplayError as error:
            self.matches, self.error = None, str(error).replace("--where", "jq").removeprefix("--")
            self.changed.emit()

    def _take(self, progress: Progress) -> None:
        self.progress = progress
        self.changed.emit()

    async def _export(self, query: Query, path: Path) -> None:
        def report(progress: Progress) -> None:
            if progress.done:
                text = f"Wrote {units.counted(progress.matches, 'record')} to {path}."
                text += f" {progress.problems:,} could not be used, first {progress.first_problem}" * bool(
                    progress.problems
                )
                self._notices.tell(text, "warning" if progress.problems else "good")

        self._notices.tell(f"Exporting the matches to {path}…", offers={"Cancel": self._exporting.cancel})
        with self._notices.on_failure("Cannot export the matches"):
            await self._exporter.follow(report, export, self._index.source, query, path)
        self._exporter.process.close()
