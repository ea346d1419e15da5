"""Tells which file is which log, after whatever rotation did since the last scan.

1. A log stays with its inode while that file still starts with the bytes that were read. Else it is lost.
2. A lost log goes on in its successor: a file that starts with those bytes, compressed or not.
3. A file that is named after a log and only repeats its start is a copy, and is not played.
4. Any other file is a new log, with a new id.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from replay_console.core.archive.rotation import is_compressed_name, live_path, possible_originals
from replay_console.core.events import FileReport, Note
from replay_console.core.sources.follow.listing import Entry, entry_at, oldest_first
from replay_console.core.sources.follow.log import Followed, Log, SavedLog
from replay_console.core.sources.follow.log_file import COMPARED_BYTES, Inode, Prefix
from replay_console.core.sources.follow.scan import Scan
from replay_console.core.sources.follow.successors import Successors

_COPY_BYTES = 1024 * 1024  # how much is compared of a file that is not played, or is a compressed copy
_MOST_GONE = 200  # logs that are remembered, in case a successor appears later
NO_FILE = -1


@dataclass
class Findings:
    """What one scan has found."""

    scan: Scan = field(default_factory=Scan)
    changed: list[Log] = field(default_factory=list)  # they may have more to read, or have been lost
    has_new_ids: bool = False
    reports: list[FileReport | Note] = field(default_factory=list)


class Logs:
    def __init__(self, followed: Followed) -> None:
        self.by_id = {id: Log(id, known, known.settled) for id, known in followed.logs.items()}
        self._since = followed.since
        self._next_id = followed.next_id
        self._is_resuming = bool(followed.logs)
        self._unreadable: set[str] = set()
        self._copies: set[Inode] = set()  # those that the user was told of
        self._found = Findings()

    @property
    def present(self) -> list[Log]:
        return [log for log in self.by_id.values() if log.known.inode is not None]

    def snapshot(self) -> Followed:
        logs = {id: log.known for id, log in self.by_id.items()}
        return Followed(since=self._since, next_id=self._next_id, logs=logs)

    def begin(self, entries: list[Entry], old_sizes: Mapping[str, int]) -> Findings:
        """The first scan of a fresh run. `old_sizes` holds what --from-end leaves out, by path."""
        self._found = Findings()
        self._add_new(entries, old_sizes, is_first=True)
        return self._finish_scan()

    def update(self, entries: list[Entry]) -> Findings:
        self._found = Findings()
        free = {entry.inode: entry for entry in entries}
        self._copies &= free.keys()
        gone = [log for log in self.by_id.values() if log.known.inode is None]
        staying = {log: log.known.inode for log in self.present if self._stays(log, free)}
        lost = [log for log in self.present if log not in staying]
        for inode in filter(None, staying.values()):
            free.pop(inode, None)
        successors = Successors(self._found.scan, list(free.values()), staying.values())
        self._find_successors(lost, gone, successors)
        self._add_new(successors.left_over(), {}, is_first=False)
        for log in gone[:-_MOST_GONE]:
            if log.known.inode is None and log.known.final is not None:
                del self.by_id[log.id]
        self._is_resuming = False
        return self._finish_scan()

    def _finish_scan(self) -> Findings:
        for entry, error in self._found.scan.unreadable.items():
            if entry.is_matched and entry.path not in self._unreadable:
                self._unreadable.add(entry.path)
                report = FileReport(file=entry.name, file_id=NO_FILE, state="failed", error=error.strerror)
                self._found.reports.append(report)
        return self._found

    def _stays(self, log: Log, listed: Mapping[tuple[int, int], Entry]) -> bool:
        assert log.known.inode is not None
        file = log.tail and log.tail.file
        entry = listed.get(log.known.inode) or self._found.scan.renamed(log.path, log.known.inode)
        if entry is None:  # it was moved to another folder, but an open file can still be read
            self._found.changed += [log] if file else []
            return bool(file and file.content.status.st_nlink and not file.is_overwritten)
        is_overwritten = bool(file and file.is_overwritten)
        if entry.signature != log.signature or is_overwritten:
            is_intact = self._found.scan.starts_with(entry, log.known.seen)
            if not is_intact:
                return is_intact is None
            if is_overwritten or (file and file.content.is_compressed):
                log.close()
            if entry.signature[0] > log.known.seen.size and not is_compressed_name(entry.path):
                log.known = replace(log.known, has_unread=True)
            self._found.changed.append(log)
        log.move_to(entry)
        return True

    def _find_successors(self, lost: list[Log], gone: list[Log], successors: Successors) -> None:
        whole = {log: successors.of_lost(log, is_resuming=self._is_resuming) for log in lost}
        for log, successor in whole.items():
            if successor is None and (short := successors.cut_short(log)):
                successor, log.known = short[0], replace(log.known, seen=short[1])
            if (note := self._loss_warning(log, successor)) is not None:
                self._found.reports.append(note)
            if successor is None:
                log.known = replace(log.known, inode=None)
            else:
                log.close()
                log.move_to(successor)
            self._found.changed.append(log)
        for log in gone:
            if (successor := successors.of_gone(log)) is not None:
                log.close()
                log.move_to(successor)
                self._found.changed.append(log)

    def _loss_warning(self, log: Log, successor: Entry | None) -> Note | None:
        """Tells the user what happened to the log's file."""
        is_in_place = log.is_in_place()
        if log.known.is_passed_over:
            return None
        if successor is not None and not is_in_place:
            return Note(f"{log.path} goes on in {successor.path}")
        is_gap = (is_in_place or log.tail is None) and not self._was_complete(log)
        if successor is not None:
            what = f"was copied to {successor.path} and truncated"
        elif is_in_place:
            what = "was truncated or replaced, so it plays from its start"
        elif os.path.exists(log.path):
            what = "was replaced, so it plays from its start"
        elif is_gap and not log.known.has_unread:  # with unread lines it fails
            what = "has gone"
        else:
            return None
        doubt = "; lines that were written to it just before, and not yet read, may be lost" * is_gap
        return Note(f"{log.path} {what}{doubt}", warning=True, is_gap=is_gap)

    def _was_complete(self, log: Log) -> bool:
        """Whether it had ended, or was a rotated file whose writer had gone on to a newer one."""
        live = live_path(log.path)
        newer = (one for one in self.by_id.values() if one.id > log.id and not one.known.is_passed_over)
        is_rotated = live != log.path and any(live_path(one.path) == live for one in newer)
        return is_rotated or log.known.final is not None

    def _add_new(self, entries: list[Entry], old_sizes: Mapping[str, int], *, is_first: bool) -> None:
        generations: dict[str, list[Log]] = defaultdict(list)
        for log in self.present:
            for path in {log.path, live_path(log.path)}:
                generations[path].append(log)
        live_paths = {entry.path for entry in entries} | {log.path for log in self.by_id.values()}
        matched = {entry.path for entry in entries if entry.is_matched}
        played_paths = matched | {live_path(log.path) for log in self.by_id.values()}
        for entry in oldest_first(entries, live_paths):
            if not (entry.is_matched or live_path(entry.path) in played_paths):
                continue
            head = self._found.scan.head(entry)
            # Uncompressed files that were there from the start all play, even if they are alike.
            may_be_copy = not is_first or is_compressed_name(entry.path)
            if head is None or not head.size or (may_be_copy and self._is_copy(entry, generations, matched)):
                continue
            is_ours = entry.is_matched or not (is_first or entry.changed_at < self._since)
            if (known := self._new_saved_log(entry, head, old_sizes.get(entry.path, 0), is_ours)) is not None:
                log = self.by_id[self._next_id] = Log(self._next_id, known, entry.signature)
                self._next_id += 1
                self._found.has_new_ids = True
                self._found.changed += [] if known.settled else [log]
                for path in {log.path, live_path(log.path)}:
                    generations[path].append(log)

    def _is_copy(self, entry: Entry, generations: Mapping[str, list[Log]], matched: set[str]) -> bool:
        scan, paths = self._found.scan, possible_originals(entry.path)
        relatives = {log for path in paths for log in generations.get(path, ())}
        suspects = [log for log in relatives if log.path in paths or is_compressed_name(entry.path)]
        paths = {log.path for log in suspects} | ({live_path(entry.path)} & paths & matched)
        originals = list(filter(None, map(entry_at, paths)))
        limit = _COPY_BYTES if is_compressed_name(entry.path) else entry.signature[0]
        start = scan.ask(entry, lambda content: content.prefix(limit)) if originals else None
        for original in originals:
            if start is not None and scan.starts_with(original, start):
                if entry.is_matched and entry.inode not in self._copies:
                    self._copies.add(entry.inode)
                    text = f"{entry.path} is not played: it is a copy of the start of {original.path}"
                    self._found.reports.append(Note(text))
                return True
        for log in suspects:
            current = entry_at(log.path)
            is_intact = current is not None and scan.starts_with(current, log.known.seen)
            # The log was rotated into this file during the scan.
            if not is_intact and scan.starts_with(entry, log.known.seen):
                scan.is_stale = True
        return scan.is_stale  # wait for the next scan, or rotated files could play out of order

    def _new_saved_log(self, entry: Entry, head: Prefix, old_size: int, is_ours: bool) -> SavedLog | None:
        seen: Prefix | None = head
        is_passed_over = not is_ours or bool(old_size and is_compressed_name(entry.path))
        if is_passed_over or old_size > COMPARED_BYTES:
            limit = _COPY_BYTES if is_passed_over else old_size
            seen = self._found.scan.ask(entry, lambda content: content.prefix(limit))
        if seen is None:
            return None
        has_unread = not is_passed_over and old_size != entry.signature[0]
        return SavedLog(
            name=os.fsencode(entry.name),
            key=os.fsencode(entry.key),
            path=os.fsencode(entry.path),
            inode=entry.inode,
            seen=seen,
            is_passed_over=is_passed_over,
            skip=min(old_size, seen.size),
            settled=None if has_unread else entry.signature,
            has_unread=has_unread,
        )
