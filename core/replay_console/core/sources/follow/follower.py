"""Plays a job's files as they grow: list them, read what is new (oldest log first), and wait."""

import os
import sys
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import starmap

import msgspec
from msgspec.structs import replace

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.rotation import live_path
from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor, Position, Turn
from replay_console.core.errors import JobError
from replay_console.core.events import FileReport, Note
from replay_console.core.job.model import Job
from replay_console.core.sources.batching.batcher import Batcher
from replay_console.core.sources.batching.numbering import Numbering
from replay_console.core.sources.follow.changes import Changes
from replay_console.core.sources.follow.from_end import positions_to_end
from replay_console.core.sources.follow.log import Followed, Log, SavedLog
from replay_console.core.sources.follow.log_file import open_log_file, signature_of
from replay_console.core.sources.follow.rotation import NO_FILE, Findings, Logs
from replay_console.core.sources.follow.tail import LOST, GrowingFile, LogReader, Tail
from replay_console.core.system.units import MILLISECOND, counted
from replay_console.core.system.workers import Workers

_MOST_OPEN = 128  # the others are opened again when they change
_CLOCK_TICK = 20 * MILLISECOND  # by which a file's time may lag the clock


def follow(
    job: Job,
    cursor: Cursor,
    workers: Workers,
    at_start: Sequence[ArchiveFile],
    batcher: Batcher | None = None,
) -> Generator[Batch]:
    """Never ends. --from-end starts at the sizes in `at_start`, the files as listed when the job began."""
    with closing(_Follower(job, cursor, LogReader(job, workers, batcher or Batcher(job)))) as follower:
        if cursor.followed is None:
            yield follower.begin(at_start)
        while True:
            yield from follower.round()


class _Follower:
    def __init__(self, job: Job, cursor: Cursor, reader: LogReader) -> None:
        self._job = job
        self._reader = reader
        self._numbering = Numbering(cursor)
        self._logs = Logs(_followed(cursor))
        self._changes = Changes(job)
        self._open: dict[Log, None] = {}  # the one that has been quiet longest comes first
        self._ready = {self._logs.by_id[id] for id in cursor.positions}
        self._turns = deque(cursor.turns)

    def begin(self, at_start: Sequence[ArchiveFile]) -> Batch:
        entries = self._changes.entries([])
        old_sizes = {os.path.abspath(file.stored.name): file.size for file in at_start if self._job.from_end}
        batch = self._scan_result(self._logs.begin(entries, old_sizes))
        self._changes.wait()  # starts the watch, so that it sees what happens while the old lines play
        batch.checkpoint_first = True  # even with no file, so that a resume does not begin again
        return batch

    def round(self) -> Iterator[Batch]:
        if self._changes.must_list:
            entries = self._changes.entries(self._logs.present)
            found = self._logs.update(entries)
            found.reports += starmap(_loss_report, self._changes.vanished(self._logs.by_id.values()).items())
            yield self._scan_result(found)
        yield from self._repeat_turns()
        for log in [] if self._turns else sorted(self._ready, key=lambda log: log.id):
            yield from self._play(log)
            if self._changes.must_list:  # a log has moved, and its rest must play before any newer log
                break
        else:
            self._ready.update(self._changes.wait(), filter(_has_pending_output, self._open))
        notes, self._changes.notes = self._changes.notes, []
        yield self._without_records(Batch(reports=[*notes]))

    def close(self) -> None:
        for log in self._open:
            log.close()
        self._changes.close()

    def _repeat_turns(self) -> Iterator[Batch]:
        """Windows that were sent past the checkpoint must be filled alike, so that a stream knows them."""
        while self._turns:
            turn = self._turns[0]
            if log := self._logs.by_id.get(turn.file):
                yield from self._play(log, turn.end)
            if self._numbering.cursor.number >= turn.end:
                self._turns.popleft()
            elif log and (self._changes.must_list or log in self._ready or _has_pending_output(log)):
                return
            else:
                self._turns.clear()  # those records have gone from the file

    def _scan_result(self, found: Findings) -> Batch:
        """New ids must be in the checkpoint before a message carries them."""
        self._changes.watch(self._logs.present)
        self._changes.must_list = found.scan.is_stale
        self._ready.update(found.changed)
        self._open = {log: None for log in self._open if log.tail}
        if (followed := self._logs.snapshot()) != self._numbering.cursor.followed:
            self._numbering.cursor = replace(self._numbering.cursor, followed=followed)
        return self._without_records(Batch(reports=found.reports, checkpoint_first=found.has_new_ids))

    def _without_records(self, batch: Batch) -> Batch:
        """The batch shares the current cursor, so an idle follow copies and compares nothing."""
        cursor = self._numbering.cursor
        batch.numbers = range(cursor.number, cursor.number)
        batch.cursor_before, batch.cursor_after = lambda _: cursor, lambda: cursor
        return batch

    def _play(self, log: Log, end: int = sys.maxsize) -> Iterator[Batch]:
        if log.tail is None and log.known.inode is not None and not log.known.is_passed_over:
            if not self._make_room():
                return
            yield from self._open_log(log)
        self._ready.discard(log)
        if log.tail is not None:
            yield from self._read(log, log.tail, end)
        elif log.known.inode is None and (log.known.final is None or log.known.has_unread):
            yield self._ended(log, Batch(reports=self._last_report(log)))

    def _make_room(self) -> bool:
        if len(self._open) >= _MOST_OPEN:
            # A record of several lines is held back for a moment, in case more of it follows.
            must_wait = _has_pending_output if self._job.record_start else lambda log: False
            spare = next((log for log in self._open if log.known.inode and not must_wait(log)), None)
            if spare is None:
                return False
            spare.close()
            del self._open[spare]
        return True

    def _open_log(self, log: Log) -> Iterator[Batch]:
        assert log.known.inode is not None
        position = self._numbering.cursor.positions.get(log.id)
        try:
            if position is None:
                position = log.known.final or Position()
                if log.known.skip:
                    for position in positions_to_end(log, self._reader):  # noqa: B007
                        yield self._without_records(Batch())
            content = open_log_file(log.path, log.known.inode)
            for _ in () if self._job.salvage else content.check():
                yield self._without_records(Batch())
        except OSError as error:  # the next scan finds out why
            log.signature = None
            self._changes.must_list |= isinstance(error, FileNotFoundError)
            return
        if content.is_compressed and signature_of(content.status) != log.signature:
            content.close()  # reads of a compressed file are not checked for changes, so scan it again
            self._changes.must_list = True
            return
        batch = Batch()
        if log.known.leading_nuls is None:
            log.known = replace(log.known, leading_nuls=content.leading_nuls)
            batch.reports = self._truncated_unread(log)
        if log.id not in self._numbering.cursor.positions:
            log.known = replace(log.known, skip=0, final=None, settled=None)
            self._numbering.begin(log.id, position)
        log.tail = Tail(GrowingFile(content, log.known.seen), self._reader, log.part, position)
        self._open[log] = None
        yield self._numbered(log, batch)

    def _truncated_unread(self, log: Log) -> list[FileReport | Note]:
        """A writer that keeps its offset leaves a NUL for each truncated byte, which shows what we missed."""
        if not log.known.leading_nuls:
            return []
        name = live_path(log.name)
        earlier = [
            one for one in self._logs.by_id.values() if one.id < log.id and live_path(one.name) == name
        ]
        last = max(earlier, key=lambda one: one.id).known if earlier else None
        if last is None or last.leading_nuls is None or last.has_unread or last.is_passed_over:
            return []
        if (missed := log.known.leading_nuls - last.leading_nuls - last.seen.size) <= 0:
            return []
        error = f"{counted(missed, 'byte')} of it went unread before it was truncated"
        return [FileReport(file=log.name, file_id=NO_FILE, state="failed", error=error)]

    def _read(self, log: Log, tail: Tail, end: int) -> Iterator[Batch]:
        """Up to the record whose number is `end`."""
        file = tail.file
        is_abandoned = log.has_moved and tail.has_partial_record and not tail.is_active
        file.is_complete = log.known.inode is None or is_abandoned
        for batch in tail.catch_up():
            if file.seen is not log.known.seen or (batch and not log.known.has_unread):
                log.known = replace(log.known, seen=file.seen, has_unread=True)
            start = self._numbering.cursor.number
            if (room := end - start) < len(batch):
                tail.put_back = batch[room:]
                self._ready.add(log)
                yield self._numbered(log, Batch().with_rows_of(batch[:room]))
                return
            if batch and self._job.window and not self._turns:
                known = None if batch.ordinals[0] else log.known
                yield self._without_records(Batch(turn=Turn(log.id, start, start + len(batch), known)))
            if any(isinstance(report, FileReport) for report in batch.reports):
                yield self._ended(log, batch)
                return
            self._open[log] = self._open.pop(log)
            yield self._numbered(log, batch)
        if log.known.has_unread and not file.has_unread:
            log.known = replace(log.known, has_unread=False)
            yield self._numbered(log, Batch())
        self._changes.must_list |= file.is_overwritten

    def _ended(self, log: Log, batch: Batch) -> Batch:
        """Save where the log ended. If its file grows later, it goes on from there, unless it failed."""
        may_recover = log.known.inode is None or bool(log.tail and log.tail.file.content.damage)
        is_final = bool(batch.failed_files) and not may_recover
        log.known = replace(
            log.known,
            final=self._numbering.cursor.positions.get(log.id, log.known.final or Position()),
            settled=log.signature,
            has_unread=False,
            is_passed_over=log.known.is_passed_over or is_final,
        )
        log.close()
        self._open.pop(log, None)
        return self._numbered(log, batch)

    def _last_report(self, log: Log) -> list[FileReport | Note]:
        position = self._numbering.cursor.positions.get(log.id)
        report = FileReport(
            file=log.name, file_id=log.id, state="done", records=position.record if position else 0
        )
        if log.known.has_unread and not log.known.is_passed_over:
            return [replace(report, state="failed", error=LOST)]
        return [report] if position else []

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
        followed = msgspec.json.decode(msgspec.json.encode(cursor.followed), type=Followed)
        later = {turn.file: turn.log for turn in cursor.turns if turn.log and turn.file >= followed.next_id}
        logs = followed.logs | msgspec.json.decode(msgspec.json.encode(later), type=dict[int, SavedLog])
        return replace(followed, logs=logs, next_id=max(later, default=followed.next_id - 1) + 1)
    except msgspec.ValidationError as error:
        raise JobError(
            f"the checkpoint is damaged ({error}). Delete it to start over", "checkpoint"
        ) from None


def _loss_report(path: str, is_certain: bool) -> FileReport | Note:
    if is_certain:
        return FileReport(file=path, file_id=NO_FILE, state="failed", error=LOST)
    text = f"{path} went before it could be opened; its lines are lost, unless a new file holds them"
    return Note(text, warning=True, is_gap=True)


def _has_pending_output(log: Log) -> bool:
    """Whether the log may have a record or an error to give after a wait, even if its file stays as it is."""
    if (tail := log.tail) is None:
        return False
    is_cut = tail.file.content.damage is not None
    return is_cut or (tail.has_partial_record and (tail.is_active or log.has_moved))
