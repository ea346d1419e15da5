"""Looks at a source's first records before a run, to check the job and to order the parts by time."""

from contextlib import closing
from os.path import basename

from replay_console.core.batch.views import UnparsedLines
from replay_console.core.cursor import NO_TIME, Position
from replay_console.core.errors import JobError
from replay_console.core.sources.base import ReadOptions, Source
from replay_console.core.sources.batching.batcher import Part
from replay_console.core.system.plugins import load_plugin

_SAMPLE = ReadOptions(block_size=8 * 1024, is_sample=True, awaits_checksum=False)
_MOST_BLOCKS = 256  # how far a first record is looked for, where it has no time or subject
_MOST_RECORDS = 1000  # how far into a part its first stamp is looked for
_FEW_PARTS = 20  # past these, parsing all of each sample would delay the start


class FirstRecords:
    def __init__(self, source: Source) -> None:
        """Tries one part of each kind, or every part where time matters. Raises JobError."""
        job, parts = source.job, source.parts()
        self.is_timed = job.has_timestamp or source.traits.is_timed
        self.has_own_subjects = source.traits.has_own_subjects
        self.starts = [NO_TIME] * len(parts)  # the first stamp of each part
        self.looked_past_first_release = False  # which then saw no times, and played the files in turn
        self._has_records = False
        kinds: set[tuple[str, ...]] = set()
        empty_kinds: set[tuple[str, ...]] = set()
        for part in parts:
            kind = tuple(filter(str.isalpha, basename(part.name).split(".")[1:][-2:]))
            if self.is_timed or kind not in kinds:
                is_one_of_many = kind in kinds and part.id >= _FEW_PARTS and not job.mask
                reading = _SAMPLE._replace(skips_parsing=_only_first_line) if is_one_of_many else _SAMPLE
                self.looked_past_first_release |= kind in empty_kinds and not self.is_timed
                stamp = self._first_stamp(source, part, reading)
                if stamp is None:  # a part with no message says nothing of the others
                    empty_kinds.add(kind)
                else:
                    kinds.add(kind)
                    self.starts[part.id] = stamp
                    self.is_timed |= stamp != NO_TIME
        self.earliest = min(set(self.starts) - {NO_TIME}, default=None)
        if job.has_timestamp and self._has_records and self.earliest is None and not source.traits.is_live:
            field = "timestamp" if job.timestamp is not None else "timestamp_pattern"
            found = f", where one has {text!r}" if (text := source.batcher.unreadable_stamp) else ""
            raise JobError(
                f"none of the first records has a readable stamp at {getattr(job, field)!r}{found}; "
                "`replay-console inspect` lists likely fields. Text needs --timestamp-pattern, "
                "and an unusual spelling --timestamp-format",
                field,
            )

    def _first_stamp(self, source: Source, part: Part, reading: ReadOptions) -> int | None:
        """None for an empty file, and for a capture with no message to play."""
        is_empty = True
        with closing(source.read(part, Position(), reading)) as batches:
            for count, batch in enumerate(batches):
                if count == _MOST_BLOCKS and not (self.is_timed or source.job.only):
                    if not _holds_messages(source.head(part)):
                        return NO_TIME
                    self.looked_past_first_release = True
                if not batch:
                    continue
                is_empty = False
                self._has_records |= batch.errors is None or not all(batch.errors)
                self.has_own_subjects |= batch.subjects is not None
                for ordinal, time in zip(batch.ordinals, batch.times or (), strict=False):
                    if time != NO_TIME and ordinal < _MOST_RECORDS:
                        return time
                if batch.times is None or batch.ordinals[-1] >= _MOST_RECORDS:
                    break
        if is_empty and (not (head := source.head(part)) or _holds_messages(head)):
            return None
        return NO_TIME


def _holds_messages(head: bytes) -> bool:
    return any(load_plugin("readers", name).recognises(head) for name in ("capture", "dead-letters"))


def _only_first_line(lines: UnparsedLines) -> bool:
    lines.matching = [0]
    return True
