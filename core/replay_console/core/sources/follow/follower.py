"""Plays a job's files as they grow: look, read what has changed with the oldest log first, and wait."""

import os
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

import msgspec
from msgspec.structs import replace

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor, Position
from replay_console.core.errors import JobError
from replay_console.core.events import FileReport, Note
from replay_console.core.job.model import Job
from replay_console.core.sources.follow.changes import Lookout
from replay_console.core.sources.follow.content import open_content, signature_of
from replay_console.core.sources.follow.from_end import positions_to_end
from replay_console.core.sources.follow.log import Followed, Log
from replay_console.core.sources.follow.rotation import Findings, Roster
from replay_console.core.sources.follow.tail import GrowingFile, LogReader, Tail
from replay_console.core.sources.numbering import Numbering
from replay_console.core.system.units import MILLISECOND
from replay_console.core.system.workers import Workers

_MOST_OPEN = 128  # the others are opened again when they change
_CLOCK_TICK = 20 * MILLISECOND  # by which a file's time may lag the clock


def follow(
    job: Job, cursor: Cursor, workers: Workers, at_start: Sequence[ArchiveFile] | None = None
) -> Generator[Batch]:
    """Never ends. `at_start` is the files as they were when the job began, whose ends --from-end means."""
    with closing(_Follower(job, cursor, workers)) as follower:
        if cursor.followed is None:
            yield follower.begin(at_start)
        while True:
            yield from follower.round()


class _Follower:
    def __init__(self, job: Job, cursor: Cursor, workers: Workers) -> None:
        self._job = job
        self._reader = LogReader(job, workers)
        self._numbering = Numbering(cursor)
        self._roster = Roster(_followed(cursor))
        self._lookout = Lookout(job)
        self._open: dict[Log, None] = {}  # the one that has been quiet longest comes first
        self._ready = {self._roster.logs[id] for id in cursor.positions}

    def begin(self, at_start: Sequence[ArchiveFile] | None) -> Batch:
        entries = self._lookout.entries([])
        if not self._job.from_end:
            old_sizes = {}
        elif at_start is None:
            old_sizes = {entry.path: entry.signature[0] for entry in entries}
        else:
            old_sizes = {os.path.abspath(file.path): file.size for file in at_start}
        batch = self._announcement(self._roster.begin(entries, old_sizes))
        batch.checkpoint_first = True  # even with no file, so that a resume does not begin again
        return batch

    def round(self) -> Iterator[Batch]:
        if self._lookout.must_list:
            yield self._announcement(self._roster.look(self._lookout.entries(self._roster.present)))
        for log in sorted(self._ready, key=lambda log: log.id):
            yield from self._turn(log)
            if self._lookout.must_list:  # what follows may be the successor of a log that has just moved
                break
        else:
            self._ready.update(self._lookout.wait(), filter(_needs_watching, self._open))
        notes, self._lookout.notes = self._lookout.notes, []
        yield self._still(Batch(reports=[*notes]))

    def close(self) -> None:
        for log in self._open:
            log.put_down()
        self._lookout.close()

    def _announcement(self, found: Findings) -> Batch:
        """New ids must be in the checkpoint before a message carries them."""
        self._lookout.cover(self._roster.present)
        self._lookout.must_list = found.survey.is_stale
        self._ready.update(found.changed)
        self._open = {log: None for log in self._open if log.tail}
        if (followed := self._roster.snapshot()) != self._numbering.cursor.followed:
            self._numbering.cursor = replace(self._numbering.cursor, followed=followed)
        return self._still(Batch(reports=found.reports, checkpoint_first=found.has_new_ids))

    def _still(self, batch: Batch) -> Batch:
        """One that moves no position. It shares the cursor, so an idle follow copies and compares nothing."""
        cursor = self._numbering.cursor
        batch.numbers = range(cursor.number, cursor.number)
        batch.cursor_before, batch.cursor_after = lambda _: cursor, lambda: cursor
        return batch

    def _turn(self, log: Log) -> Iterator[Batch]:
        if log.tail is None and log.known.inode is not None and not log.known.is_passed_over:
            if not self._make_room():
                return
            yield from self._take_up(log)
        self._ready.discard(log)
        if log.tail is not None:
            yield from self._read(log, log.tail)
        elif log.known.inode is None and log.known.final is None:
            yield self._ended(log, Batch(reports=self._last_report(log)))

    def _make_room(self) -> bool:
        if len(self._open) >= _MOST_OPEN:
            # A record of several lines is held back for a moment, in case more of it follows.
            must_wait = _needs_watching if self._job.record_start else lambda log: False
            spare = next((log for log in self._open if log.known.inode and not must_wait(log)), None)
            if spare is None:
                return False
            spare.put_down()
            del self._open[spare]
        return True

    def _take_up(self, log: Log) -> Iterator[Batch]:
        assert log.known.inode is not None
        position = self._numbering.cursor.positions.get(log.id)
        try:
            if position is None:
                position = log.known.final or Position()
                if log.known.skip:
                    for position in positions_to_end(log, self._reader):  # noqa: B007
                        yield self._still(Batch())
            content = open_content(log.path, log.known.inode)
        except OSError as error:  # the next look finds out why
            log.signature = None
            self._lookout.must_list |= isinstance(error, FileNotFoundError)
            return
        if content.is_compressed and signature_of(content.status) != log.signature:
            content.close()  # reading does not check such a file, so a look must
            self._lookout.must_list = True
            return
        if log.id not in self._numbering.cursor.positions:
            log.known = replace(log.known, skip=0, final=None, settled=None)
            self._numbering.begin(log.id, position)
        log.tail = Tail(GrowingFile(content, log.known.seen), self._reader, log.part, position)
        self._open[log] = None
        yield self._numbered(log, Batch())

    def _read(self, log: Log, tail: Tail) -> Iterator[Batch]:
        source = tail.source
        is_abandoned = log.has_moved and tail.is_holding and not tail.is_fresh
        source.is_sealed = log.known.inode is None or is_abandoned
        for batch in tail.catch_up():
            if source.seen is not log.known.seen:
                log.known = replace(log.known, seen=source.seen)
            if any(isinstance(report, FileReport) for report in batch.reports):
                yield self._ended(log, batch)
                return
            self._open[log] = self._open.pop(log)
            yield self._numbered(log, batch)
        self._lookout.must_list |= source.is_broken

    def _ended(self, log: Log, batch: Batch) -> Batch:
        """Should its file grow after all, it goes on from here, unless it has failed."""
        has_failed = any(isinstance(report, FileReport) and report.error for report in batch.reports)
        is_hopeless = has_failed and not (log.tail and log.tail.source.content.damage)
        log.known = replace(
            log.known,
            final=self._numbering.cursor.positions.get(log.id, Position()),
            settled=log.signature,
            is_passed_over=log.known.is_passed_over or is_hopeless,
        )
        log.put_down()
        self._open.pop(log, None)
        return self._numbered(log, batch)

    def _last_report(self, log: Log) -> list[FileReport | Note]:
        if (position := self._numbering.cursor.positions.get(log.id)) is None:
            return []
        return [FileReport(file=log.name, file_id=log.id, state="done", records=position.record)]

    def _numbered(self, log: Log, batch: Batch) -> Batch:
        followed = self._numbering.cursor.followed
        if followed.logs[log.id] is not log.known:
            followed = replace(followed, logs=followed.logs | {log.id: log.known})
            self._numbering.cursor = replace(self._numbering.cursor, followed=followed)
        return self._numbering.numbered(batch)


def _followed(cursor: Cursor) -> Followed:
    if cursor.followed is None:
        return Followed(since=time.time_ns() - _CLOCK_TICK)
    try:
        return msgspec.json.decode(msgspec.json.encode(cursor.followed), type=Followed)
    except msgspec.ValidationError as error:
        raise JobError(
            f"the checkpoint is damaged ({error}). Delete it to start over", "checkpoint"
        ) from None


def _needs_watching(log: Log) -> bool:
    """What it holds back may be due though its file does not change."""
    if (tail := log.tail) is None:
        return False
    is_cut = tail.source.content.damage is not None
    return is_cut or (tail.is_holding and (tail.is_fresh or log.has_moved))
