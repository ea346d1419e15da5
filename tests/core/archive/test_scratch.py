"""An archive's own bytes reach the temporary folder only encrypted."""

import gzip
import io
import json
import random
import sys
import tarfile
import tempfile
from contextlib import closing
from functools import partial

import pytest

from replay_console.core import Job, play
from replay_console.core.archive import scratch
from replay_console.core.archive.checksums import CheckedPipe
from tests.support.archives import records, write_lines


@pytest.fixture(autouse=True)
def on_disk(monkeypatch, tmp_path):
    """Gives what has reached temporary files, which are kept for it."""
    (folder := tmp_path / "temporary").mkdir()
    keep = partial(tempfile.NamedTemporaryFile, dir=folder, delete=False)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: keep())
    monkeypatch.setattr(scratch, "_IN_MEMORY", 1)
    monkeypatch.delenv("REPLAY_MASK_KEY", raising=False)
    return lambda: b"".join(path.read_bytes() for path in folder.iterdir())


def masked(path, **options):
    got, events = [], []
    job = Job(path=str(path), mask=["email?"], interval="0", **options)
    summary = play(job, output=lambda message: got.append(json.loads(message.data)), on_event=events.append)
    return summary.exit_code, got, str(events)


def test_it_reads_and_writes_as_a_plain_file_does():
    rng, plain = random.Random(1), io.BytesIO()
    with scratch.scratch_file() as file:
        for _ in range(500):
            size = plain.seek(0, io.SEEK_END)
            assert file.seek(0, io.SEEK_END) == size
            at, length = rng.choice([size, rng.randint(0, size)]), rng.choice([0, 1, 999, 32_768, 300_000])
            assert file.seek(at) == plain.seek(at)
            if rng.random() < 0.5:
                assert file.write(data := rng.randbytes(length)) == plain.write(data)
            else:
                assert file.read(length) == plain.read(length)


def test_compressed_avro_is_masked_and_its_copy_is_encrypted(tmp_path, on_disk):
    schema = {"type": "record", "name": "user", "fields": [{"name": "email", "type": "string"}]}
    pytest.importorskip("fastavro").writer(
        file := io.BytesIO(), schema, [{"email": "ann@example.com"}] * 9000
    )
    (path := tmp_path / "a.avro.gz").write_bytes(gzip.compress(file.getvalue()))
    code, got, _ = masked(path)
    assert (code, len(got)) == (0, 9000) and "ann@example.com" not in str(got)
    assert len(on_disk()) > file.tell() and b"example" not in on_disk()


def test_a_compressed_tar_stored_backwards_plays_in_order(tmp_path, on_disk):
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for n in reversed(range(40)):
            archive.add(write_lines(tmp_path / "part", records(1, n)), f"{n}.jsonl")
    assert masked(tmp_path / "a.tgz")[:2] == (0, [{"n": n} for n in range(40)])
    assert on_disk() and b".jsonl" not in on_disk()


def test_a_compressed_pipe_waits_encrypted(on_disk):
    data = gzip.compress(b"ann@example.com" * 50_000, compresslevel=0)
    with closing(CheckedPipe(io.BytesIO(data))) as pipe:
        assert b"".join(filter(None, iter(lambda: pipe.read(5000), b""))) == data
    assert on_disk() and b"example" not in on_disk()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no permission bits")
def test_a_checkpoint_with_a_drawn_key_is_readable_by_its_owner_only(tmp_path):
    path, checkpoint = write_lines(tmp_path / "a.jsonl", [b"{}", b"{", b"{}"]), tmp_path / "at"
    (tmp_path / ".at.new").touch(0o644)
    masked(path, checkpoint=str(checkpoint), fail_fast=True)
    assert json.loads(checkpoint.read_text())["mask_key"] and checkpoint.stat().st_mode & 0o077 == 0
