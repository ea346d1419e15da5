"""Under a mask, an archive's own bytes stay off the disk."""

import gzip
import io
import json
import os
import sys
import tarfile
import tempfile

import pytest

from replay_console.core import Job, play
from replay_console.core.archive import scratch, tar
from replay_console.core.archive.checksums import CheckedPipe
from replay_console.core.errors import ArchiveError
from tests.support.archives import records, write_lines


@pytest.fixture(autouse=True)
def _no_temporary_files(monkeypatch):
    for name in ("TemporaryFile", "SpooledTemporaryFile"):
        monkeypatch.setattr(tempfile, name, None)
    monkeypatch.delenv("REPLAY_MASK_KEY", raising=False)


def masked(path, **options):
    got, events = [], []
    job = Job(path=str(path), mask=["email?"], interval="0", **options)
    summary = play(job, output=lambda message: got.append(json.loads(message.data)), on_event=events.append)
    return summary.exit_code, got, str(events)


def test_compressed_avro_is_held_in_memory_or_fails_with_the_way_round(tmp_path, monkeypatch):
    schema = {"type": "record", "name": "user", "fields": [{"name": "email", "type": "string"}]}
    pytest.importorskip("fastavro").writer(file := io.BytesIO(), schema, [{"email": "ann@example.com"}])
    (path := tmp_path / "a.avro.gz").write_bytes(gzip.compress(file.getvalue()))
    code, [record], _ = masked(path)
    assert code == 0 and len(record["email"]) == 15 and record["email"] != "ann@example.com"
    monkeypatch.setattr(scratch, "MOST_UNMASKED_BYTES", 50)
    code, got, events = masked(path)
    assert (code, got) == (1, []) and "unpack it to a file of its own" in events


@pytest.mark.parametrize("room", [100, 1 << 20])
def test_a_compressed_tar_stored_backwards_plays_in_order(tmp_path, monkeypatch, room):
    for module in (scratch, tar):
        monkeypatch.setattr(module, "MOST_UNMASKED_BYTES", room)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for n in reversed(range(40)):
            archive.add(write_lines(tmp_path / "part", records(1, n)), f"{n}.jsonl")
    assert masked(tmp_path / "a.tgz")[:2] == (0, [{"n": n} for n in range(40)])


def test_a_long_compressed_pipe_fails_with_the_way_round(monkeypatch):
    monkeypatch.setattr(scratch, "MOST_UNMASKED_BYTES", 1000)
    pipe = CheckedPipe(io.BytesIO(gzip.compress(os.urandom(5000))), is_masked=True)
    with pytest.raises(ArchiveError, match="decompress it before the pipe"):
        list(iter(lambda: pipe.read(500), b""))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no permission bits")
def test_a_checkpoint_with_a_drawn_key_is_readable_by_its_owner_only(tmp_path):
    path, checkpoint = write_lines(tmp_path / "a.jsonl", [b"{}", b"{", b"{}"]), tmp_path / "at"
    (tmp_path / ".at.new").touch(0o644)
    masked(path, checkpoint=str(checkpoint), fail_fast=True)
    assert json.loads(checkpoint.read_text())["mask_key"] and checkpoint.stat().st_mode & 0o077 == 0
