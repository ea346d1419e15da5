"""No record leaves a compressed file before its checksum is checked."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile
from importlib import import_module

import pytest

from replay_console.core import Job
from replay_console.core.archive.checksums import CheckedPipe
from replay_console.core.archive.compression import ZSTD_MODULE, CutShort, DamagedData
from replay_console.core.archive.stream import Stream
from tests.support.archives import played
from tests.support.streams import iterate_stream

zstd = import_module(ZSTD_MODULE)


def text(count, seed=0):
    chance = random.Random(seed)
    return b"".join(b"line %d %x\n" % (n, chance.getrandbits(40)) for n in range(count))


def flipped(data, bit):
    return data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


def as_tar(data):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        entry = tarfile.TarInfo("a.txt")
        entry.size = len(data)
        tar.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def as_zip(data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.txt", data)
    return packed.getvalue()


PACKERS = {
    "a.gz": gzip.compress,
    "a.bz2": bz2.compress,
    "a.xz": lzma.compress,
    "a.zst": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
    "a.tgz": lambda data: gzip.compress(as_tar(data)),
    "a.tar.bz2": lambda data: bz2.compress(as_tar(data)),
    "a.zip": as_zip,
    "stored.zip": lambda data: as_zip(data, zipfile.ZIP_STORED),
    "unnamed": gzip.compress,
}


@pytest.mark.parametrize("name", PACKERS)
def test_a_flipped_bit_never_gives_a_record_that_was_not_written(tmp_path, name):
    content = text(300)
    packed, chance, failures = PACKERS[name](content), random.Random(1), 0
    bits = range(8 * 10, 8 * len(packed))  # past the signature
    for bit in [*chance.sample(bits, 150), *bits[-200:]]:
        (tmp_path / name).write_bytes(flipped(packed, bit))
        lines, errors = played(Job(path=str(tmp_path / name), format="text"))
        assert lines == content.splitlines()[: len(lines) if errors else None], bit
        failures += bool(errors)
    assert failures > 100


@pytest.mark.parametrize("name", ["a.gz", "a.tgz"])
def test_a_file_that_is_only_cut_short_plays_its_whole_lines(tmp_path, name):
    content = text(3000)
    packed = PACKERS[name](content)
    for length in [*range(len(packed) // 2, len(packed), 499), *range(len(packed) - 12, len(packed))]:
        (tmp_path / name).write_bytes(packed[:length])
        lines, errors = played(Job(path=str(tmp_path / name), format="text"))
        assert len(lines) > 1000 and lines == content.splitlines()[: len(lines)]
        assert "cut short" in errors[-1]


def test_the_members_before_a_damaged_one_play(tmp_path):
    good, bad = text(50_000), gzip.compress(text(50_000, seed=1))
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(good) + flipped(bad, 4 * len(bad)))
    lines, errors = played(Job(path=str(tmp_path / "a.txt.gz")))
    assert lines == good.splitlines() and "--salvage" in errors[0]


def test_a_stream_gets_nothing_of_a_damaged_file_but_all_of_the_others(tmp_path, command, server):
    packed = gzip.compress(text(20_000))
    (tmp_path / "1.txt.gz").write_bytes(gzip.compress(b"first\n"))
    (tmp_path / "2.txt.gz").write_bytes(flipped(packed, 8 * len(packed) - 40))
    (tmp_path / "3.txt.gz").write_bytes(gzip.compress(b"last\n"))
    play = ["play", "*.gz", "--interval", "0", "--summary", "-"]
    done = command(*play, "--server", server.url, "--create-stream", "S")
    assert [message.data for message in iterate_stream(server, "S")] == [b"first", b"last"]
    assert done.returncode == 1 and "2.txt.gz: the gzip data is damaged" in done.stderr
    done = command(*play, "--salvage", "--out", "salvaged.txt")
    assert done.returncode == 1 and json.loads(done.stdout)["success"] > 19_990


def test_standard_input_is_checked_too(tmp_path, command):
    good, bad = text(1000), gzip.compress(text(50_000, seed=1))
    data = gzip.compress(good) + flipped(bad, 4 * len(bad))
    done = command("play", "-", "--format", "text", "--out", "-", input=data, text=False)
    assert (done.returncode, done.stdout) == (1, good)


class Trickle(io.BytesIO):
    """A pipe that gives a few bytes at a time, or nothing."""

    chance = random.Random(1)

    def read(self, size):
        return super().read(step) if (step := self.chance.choice([0, 1, 700, 90_000])) else None


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
def test_a_checked_pipe_gives_all_its_members_however_they_arrive(pack):
    pieces = [text(count, seed) for seed, count in enumerate([1, 30_000, 5, 0, 9000, 2] * 3)]
    stream = Stream(CheckedPipe(Trickle(b"".join(map(pack, pieces)))), "-")
    assert b"".join(stream.blocks()) == b"".join(pieces)


@pytest.mark.parametrize(("ending", "error"), [(b"", CutShort), (bytes(9999), DamagedData)])
def test_a_checked_pipe_gives_what_is_cut_short_but_not_what_is_damaged(ending, error):
    blocks = []
    with pytest.raises(error):
        blocks.extend(Stream(CheckedPipe(Trickle(gzip.compress(text(9000))[:40_000] + ending)), "-").blocks())
    assert any(blocks) == (error is CutShort)


@pytest.mark.parametrize("content", [b"", b"\x1f", b"\x1f\x8b"])
def test_an_empty_compressed_file_fails_by_name(tmp_path, content):
    (tmp_path / "a.jsonl.gz").write_bytes(content)
    assert played(Job(path=str(tmp_path))) == ([], ["a.jsonl.gz: the compressed file is empty or cut short"])


def test_zstd_with_the_longest_window_plays(tmp_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    (tmp_path / "a.txt.zst").write_bytes(packer.compress(b"a\nb\n") + packer.flush())
    assert played(Job(path=str(tmp_path))) == ([b"a", b"b"], [])


def test_a_tar_without_its_end_plays_and_then_fails_by_name(tmp_path):
    (tmp_path / "a.tar").write_bytes(as_tar(b"a\n")[:1024])
    lines, errors = played(Job(path=str(tmp_path)))
    assert lines == [b"a"] and errors[0].startswith("a.tar: the tar file is cut short")


@pytest.mark.parametrize("name", ["all.tar", "all.tgz"])
def test_a_hard_link_in_a_tar_plays(tmp_path, name):
    (tmp_path / "a.txt").write_bytes(b"same\n")
    (tmp_path / "b.txt").write_bytes(b"other\n")
    (tmp_path / "c.txt").hardlink_to(tmp_path / "a.txt")
    with tarfile.open(tmp_path / name, "w:gz" if name.endswith("gz") else "w") as tar:
        for member in ("a.txt", "b.txt", "c.txt"):
            tar.add(tmp_path / member, f"./{member}")
    assert played(Job(path=str(tmp_path / name))) == ([b"same", b"other", b"same"], [])
