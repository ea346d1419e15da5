import bz2
import gzip
import lzma
import os
import random
import shutil
import stat
import zlib
from contextlib import closing
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import pytest

from replay_console.core import play
from replay_console.core.archive.compression import ZSTD_MODULE
from replay_console.core.archive.paths import find_files, would_read
from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.job.model import Job
from tests.support.archives import records, write_lines
from tests.support.reading import blocks_of, read, rows

zstd = import_module(ZSTD_MODULE)
zstd = import_module(ZSTD_MODULE)
PACKERS = [gzip.compress, lambda data: bz2.compress(data, 1), lzma.compress, zstd.compress]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def content(file):
    with closing(file.open(Job())) as stream:
        return b"".join(stream.blocks())


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("pack", PACKERS)
def test_compressed_members_read_as_one(pack, size):
    assert read(pack(b"\xef\xbb\xbfa\nb") + pack(b"c\nd\n"), "text", size) == [b"a", b"bc", b"d"]


@pytest.mark.parametrize("pack", PACKERS)
def test_a_cut_file_gives_its_whole_lines_and_then_fails(pack):
    lines, blocks = records(50_000), []
    data = pack(b"\n".join(lines))
    with pytest.raises(ArchiveError, match="cut short"):
        blocks.extend(blocks_of(data[: len(data) * 6 // 10], "text"))
    found = [payload for _, payload, _ in rows(blocks)]
    assert found and found == lines[: len(found)]


def test_a_large_compressed_file_resumes():
    lines = records(300_000)
    assert read(gzip.compress(b"\n".join(lines), 1), "jsonl", start=Mark(8, 2)) == lines[1:]


def test_matches_come_once_in_natural_order_without_the_jobs_own_files():
    for name in ("part10", "part2", "sub/[x]", ".hidden", "summary"):
        write_lines(Path("in", name), [b"1"])
    job = Job(path=["in/**/part*", "in/sub/[x]", "./in"], summary="in/summary")
    assert [file.key for file in find_files(job)] == ["part2", "part10", "[x]"]
    assert would_read(Job(path="in/**/*.csv"), Path("in/new/a.csv"))
    assert not would_read(Job(path="in/*.csv"), Path("in/a.json"))
    with pytest.raises(JobError, match="no file matches"):
        find_files(Job(path="in/*.csv"))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_members_open_in_any_order_and_survive_a_cut(kind):
    bodies = [random.Random(n).randbytes(3000).hex().encode() for n in range(40)]
    Path("in/__MACOSX").mkdir(parents=True)
    Path("in/__MACOSX/x").touch()
    for n, body in enumerate(bodies):
        Path(f"in/part{n}").write_bytes(gzip.compress(body) if n % 2 else body)
    path = Path(shutil.make_archive("all", kind, "in"))
    files = find_files(Job(path=str(path)))
    assert [content(file) for file in reversed(files)] == bodies[::-1]
    assert sum(file.size for file in files) == path.stat().st_size
    os.truncate(path, path.stat().st_size // 2)
    *members, damaged = find_files(Job(path=str(path)))
    assert len(members) > 10 and content(members[0]) in bodies
    with pytest.raises(ArchiveError, match="cut short"):
        content(damaged)


def test_a_fifo_gives_what_has_arrived():
    os.mkfifo("pipe")
    with closing(find_files(Job(path="pipe"))[0].open(Job())) as stream:
        assert stream.read() is None
        with open("pipe", "wb", buffering=0) as writer:
            writer.write(b"1\n")
            assert next(filter(None, stream.blocks())) == b"1\n"


@pytest.mark.parametrize("data", ["é".encode("latin-1"), "é".encode("utf-8-sig")])
def test_a_declared_encoding_applies_unless_the_file_has_a_mark(data):
    stream = Stream(BytesIO(data), "a.xml")
    stream.peek()
    stream.decode_as("latin-1")
    assert stream.read() == "é".encode()


@pytest.mark.parametrize("count", [1000, 300_000])
def test_damaged_gzip_gives_every_whole_line_before_the_damage(count):
    lines, blocks, packer = records(count), [], zlib.compressobj(1, wbits=31)
    sound = packer.compress(b"\n".join(lines) + b"\n" + b"cut" * 100) + packer.flush(zlib.Z_FULL_FLUSH)
    with pytest.raises(ArchiveError, match="damaged"):
        blocks.extend(blocks_of(sound + b"\xff" * 1000, "jsonl"))
    assert [payload for _, payload, _ in rows(blocks)] == lines


@pytest.mark.parametrize("pack", PACKERS)
def test_damage_keeps_the_lines_well_before_it(pack):
    lines, blocks = records(50_000), []
    data = pack(b"\n".join(lines))
    with pytest.raises(ArchiveError, match=r"damaged|cut short"):
        blocks.extend(blocks_of(data[: len(data) * 9 // 10] + b"\xff" * len(data), "text"))
    assert [payload for _, payload, _ in rows(blocks)][:30_000] == lines[:30_000]


def names_of(pattern):
    return [file.name for file in find_files(Job(path=pattern))]


@pytest.mark.parametrize(
    "pattern",
    ["*", "**", "*/**", "**/*.log", "*/*/a.log", "**/b/**/?.log", "*/.*", "**/.h/*", "a/**/[ab].log"],
)
def test_a_glob_matches_what_the_standard_one_does(pattern):
    for name in ("a.log", "a/a.log", "a/.x.log", "a/b/a.log", "a/b/c/b.log", "a/.h/a.log", ".far/z.log"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("x\n")
    Path("a/link").symlink_to("../.far")
    standard = find_files(Job(path=pattern), as_in_0_1=True)
    assert [file[:2] for file in find_files(Job(path=pattern))] == [file[:2] for file in standard]


def test_a_glob_does_not_go_round_links():
    Path("logs/day").mkdir(parents=True)
    Path("logs/day/z.log").write_text("x\n")
    Path("logs/day/all").symlink_to("..")
    Path("logs/day/here").symlink_to(".")
    assert names_of("logs/**/*.log") == ["logs/day/z.log"]


@pytest.mark.parametrize("pattern", ["*/*.log", "**/*.log"])
def test_a_folder_that_a_glob_may_not_read_fails(pattern, monkeypatch):
    for name in ("closed", "lost+found", "open"):
        Path(name).mkdir()
        Path(name, "a.log").write_text("x\n")

    def refusing(real, path):  # a mode would not stop root
        if path in ("closed", "lost+found"):
            raise PermissionError
        return real(path)

    for name in ("scandir", "listdir"):
        monkeypatch.setattr(os, name, partial(refusing, getattr(os, name)))
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert names_of(pattern) == ["closed", "open/a.log"]
    assert play(Job(path=pattern, out=".out.txt")).exit_code == 1


def test_a_symbolic_link_in_a_zip_file_is_no_record():
    link = ZipInfo("current.log")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with ZipFile("logs.zip", "w") as archive:
        archive.writestr("a.log", "x\n")
        archive.writestr(link, "a.log")
    assert names_of("logs.zip") == ["logs.zip/a.log"]
