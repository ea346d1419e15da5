import gzip
import os
import random
from contextlib import closing

import pytest

from replay_console.core.archive import gzip_jumps
from replay_console.core.archive.paths import find_files
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job


def content_from(file, offset):
    with closing(file.open(Job())) as stream:
        stream.peek()
        list(stream.skip_to(offset))
        return b"".join(stream.blocks())


def test_a_jump_lands_on_the_right_byte_without_reading_what_lies_before(tmp_path, monkeypatch):
    monkeypatch.setattr(gzip_jumps, "_LEAST_SPACING", 50_000)
    content, path = random.Random(1).randbytes(600_000).hex().encode(), tmp_path / "a.txt.gz"
    packed = gzip.compress(content[:700_000], 1) + bytes(9) + gzip.compress(content[700_000:], 1)
    path.write_bytes(packed)
    jumps = gzip_jumps.GzipJumps(find_files(Job(path=str(path))))
    jumps.thread.join()
    for offset in (0, 1, 300_001, 700_000, 1_199_999):
        assert content_from(jumps.files[0], offset) == content[offset:]
    listed = path.stat()
    path.write_bytes(packed[:350_000] + bytes(100_000) + packed[450_000:])
    os.utime(path, ns=(listed.st_atime_ns, listed.st_mtime_ns))
    assert content_from(jumps.files[0], 1_100_000) == content[1_100_000:]
    path.write_bytes(packed[:-20])
    with pytest.raises(ArchiveError, match="cut short"):
        content_from(gzip_jumps.GzipJumps(find_files(Job(path=str(path)))).files[0], 1_100_000)
