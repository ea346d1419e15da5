"""Tells which file is which log, after whatever rotation did since the last look.

1. A log stays with its inode while that holds the bytes that were read from it. Otherwise it is lost.
2. A lost log goes on in its heir: a file that starts with those bytes, compressed or not.
3. A file that only repeats the start of the log that it is named after is a copy in the making, and waits.
4. Any other file is a new log, with a new id.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from replay_console.core.events import FileReport, Note
from replay_console.core.sources.follow.content import WINDOW, Fingerprint
from replay_console.core.sources.follow.listing import Entry, entry_at, oldest_first
from replay_console.core.sources.follow.log import Followed, Known, Log
from replay_console.core.sources.follow.names import is_compressed_name, live_path, possible_originals
from replay_console.core.sources.follow.successors import Heirs
from replay_console.core.sources.follow.survey import Survey

_COMPARED = 1024 * 1024  # bytes by which a file that is not read is known again
_MOST_GONE = 200  # logs that are remembered, in case an heir turns up late
_NO_FILE = -1


@dataclass
class Findings:
    """What one look has found."""

    survey: Survey = field(default_factory=Survey)
    changed: list[Log] = field(default_factory=list)  # they may have more to read, or have been lost
    has_new_ids: bool = False
    reports: list[FileReport | Note] = field(default_factory=list)


class Roster:
    def __init__(self, followed: Followed) -> None:
        self.logs = {id: Log(id, known, known.settled) for id, known in followed.logs.items()}
        self._since = followed.since
        self._next_id = followed.next_id
        self._is_resuming = bool(followed.logs)
        self._unreadable: set[str] = set()
        self._found = Findings()

    @property
    def present(self) -> list[Log]:
        return [log for log in self.logs.values() if log.known.inode is not None]

    def snapshot(self) -> Followed:
        logs = {id: log.known for id, log in self.logs.items()}
        return Followed(since=self._since, next_id=self._next_id, logs=logs)

    def begin(self, entries: list[Entry], old_sizes: Mapping[str, int]) -> Findings:
        """The first look of a fresh run. `old_sizes` holds what --from-end leaves out, by path."""
        self._found = Findings()
        self._admit(entries, old_sizes, is_first=True)
        return self._concluded()

    def look(self, entries: list[Entry]) -> Findings:
        self._found = Findings()
        free = {entry.inode: entry for entry in entries}
        gone = [log for log in self.logs.values() if log.known.inode is None]
        staying = {log: log.known.inode for log in self.present if self._stays(log, free)}
        lost = [log for log in self.present if log not in staying]
        for inode in filter(None, staying.values()):
            free.pop(inode, None)
        heirs = Heirs(self._found.survey, list(free.values()), staying.values())
        self._hand_down(lost, gone, heirs)
        self._admit(heirs.left_over(), {}, is_first=False)
        for log in gone[:-_MOST_GONE]:
            if log.known.inode is None and log.known.final is not None:
                del self.logs[log.id]
        self._is_resuming = False
        return self._concluded()

    def _concluded(self) -> Findings:
        for entry, error in self._found.survey.unreadable.items():
            if entry.is_matched and entry.path not in self._unreadable:
                self._unreadable.add(entry.path)
                report = FileReport(file=entry.name, file_id=_NO_FILE, state="failed", error=error.strerror)
                self._found.reports.append(report)
        return self._found

    def _stays(self, log: Log, listed: Mapping[tuple[int, int], Entry]) -> bool:
        assert log.known.inode is not None
        source = log.tail and log.tail.source
        entry = listed.get(log.known.inode) or self._found.survey.renamed(log.path, log.known.inode)
        if entry is None:  # moved out of sight, an open file can still be read
            self._found.changed += [log] if source else []
            return bool(source and source.content.status.st_nlink and not source.is_broken)
        is_broken = bool(source and source.is_broken)
        if entry.signature != log.signature or is_broken:
            is_intact = self._found.survey.starts_with(entry, log.known.seen)
            if not is_intact:
                return is_intact is None
            if is_broken or (source and source.content.is_compressed):
                log.put_down()
            self._found.changed.append(log)
        log.house(entry)
        return True

    def _hand_down(self, lost: list[Log], gone: list[Log], heirs: Heirs) -> None:
        whole = {log: heirs.of_lost(log, is_resuming=self._is_resuming) for log in lost}
        for log, heir in whole.items():
            if heir is None and (short := heirs.cut_short(log)):
                heir, log.known = short[0], replace(log.known, seen=short[1])
            if (note := self._obituary(log, heir)) is not None:
                self._found.reports.append(note)
            if heir is None:
                log.known = replace(log.known, inode=None)
            else:
                log.put_down()
                log.house(heir)
            self._found.changed.append(log)
        for log in gone:
            if (heir := heirs.of_long_gone(log)) is not None:
                log.put_down()
                log.house(heir)
                self._found.changed.append(log)

    def _obituary(self, log: Log, heir: Entry | None) -> Note | None:
        """What the user should know of how a log lost its file."""
        is_in_place = log.is_in_place()
        lacking = "lines that were written to it just before, and not yet read, may be lost"
        if log.known.is_passed_over:
            return None
        if is_in_place and heir is not None:
            return Note(f"{log.path} was copied to {heir.path} and truncated; {lacking}", warning=True)
        if is_in_place:
            return Note(f"{log.path} was truncated or replaced, so it plays from its start; {lacking}", True)
        if heir is not None:
            return Note(f"{log.path} goes on in {heir.path}")
        if os.path.exists(log.path):
            doubt = "" if log.tail else f"; {lacking}"
            return Note(f"{log.path} was replaced, so it plays from its start{doubt}", warning=True)
        if log.tail is None and log.known.final is None:
            return Note(f"{log.path} has gone; {lacking}", warning=True)
        return None

    def _admit(self, entries: list[Entry], old_sizes: Mapping[str, int], *, is_first: bool) -> None:
        families: dict[str, list[Log]] = defaultdict(list)
        for log in self.present:
            for path in {log.path, live_path(log.path)}:
                families[path].append(log)
        live_paths = {entry.path for entry in entries} | {log.path for log in self.logs.values()}
        matched = {entry.path for entry in entries if entry.is_matched}
        played_paths = matched | {live_path(log.path) for log in self.logs.values()}
        for entry in oldest_first(entries, live_paths):
            if not (entry.is_matched or live_path(entry.path) in played_paths):
                continue
            head = self._found.survey.head(entry)
            # Plain files that were there from the start are each meant, even if they are alike.
            may_be_copy = not is_first or is_compressed_name(entry.path)
            if head is None or not head.size or (may_be_copy and self._is_copy(entry, families, matched)):
                continue
            is_ours = entry.is_matched or not (is_first or entry.changed_at < self._since)
            if (known := self._first_known(entry, head, old_sizes.get(entry.path, 0), is_ours)) is not None:
                log = self.logs[self._next_id] = Log(self._next_id, known, entry.signature)
                self._next_id += 1
                self._found.has_new_ids = True
                self._found.changed += [] if known.settled else [log]
                for path in {log.path, live_path(log.path)}:
                    families[path].append(log)

    def _is_copy(self, entry: Entry, families: Mapping[str, list[Log]], matched: set[str]) -> bool:
        survey, paths = self._found.survey, possible_originals(entry.path)
        relatives = {log for path in paths for log in families.get(path, ())}
        suspects = [log for log in relatives if log.path in paths or is_compressed_name(entry.path)]
        paths = {log.path for log in suspects} | ({live_path(entry.path)} & paths & matched)
        originals = list(filter(None, map(entry_at, paths)))
        start = survey.ask(entry, lambda content: content.fingerprint(_COMPARED)) if originals else None
        if start is not None and any(survey.starts_with(original, start) for original in originals):
            return True
        for log in suspects:
            original = entry_at(log.path)
            is_intact = original is not None and survey.starts_with(original, log.known.seen)
            if not is_intact and survey.starts_with(entry, log.known.seen):  # its heir, since we looked
                survey.is_stale = True
        return survey.is_stale  # no file is new while others move, or generations could swap places

    def _first_known(self, entry: Entry, head: Fingerprint, old_size: int, is_ours: bool) -> Known | None:
        seen: Fingerprint | None = head
        is_passed_over = not is_ours or bool(old_size and is_compressed_name(entry.path))
        if is_passed_over or old_size > WINDOW:
            limit = _COMPARED if is_passed_over else old_size
            seen = self._found.survey.ask(entry, lambda content: content.fingerprint(limit))
        if seen is None:
            return None
        return Known(
            name=os.fsencode(entry.name),
            key=os.fsencode(entry.key),
            path=os.fsencode(entry.path),
            inode=entry.inode,
            seen=seen,
            is_passed_over=is_passed_over,
            skip=min(old_size, seen.size),
            settled=entry.signature if is_passed_over or old_size == entry.signature[0] else None,
        )
