import gzip
import json
import os
import random
import shutil
import signal
import sys
import threading
import time
import zipfile
from pathlib import Path

import msgspec
import pytest

from replay_console.core.archive.paths import find_files
from replay_console.core.cursor import Cursor
from replay_console.core.events import FileReport, Note
from replay_console.core.job.model import Job
from replay_console.core.sources.follow import changes, follower, tail
from replay_console.core.system.workers import Workers
from tests.support.nats import wait_until
from tests.support.streams import iterate_stream


class Player:
    """Pulls a follow by hand, so whatever a test does between two calls happens between two scans."""

    def __init__(self, path, **options):
        self.job = Job(path=path, follow=True, **options)
        self.payloads, self.reports, self.ids = [], [], []
        self.cursor = Cursor()
        self._announced = set()
        self._start()

    def _start(self):
        at_start = find_files(self.job, required=False)
        self.batches = follower.follow(self.job, self.cursor, Workers(1), at_start)

    def resume(self):
        self.batches.close()
        self.cursor = msgspec.json.decode(msgspec.json.encode(self.cursor), type=Cursor)
        self._start()

    def pull(self):
        batch = next(self.batches)
        self.cursor = batch.cursor_after()
        if batch.checkpoint_first:
            self._announced |= set(self.cursor.followed.logs)
        assert {origin.file for origin in batch.origins} <= self._announced
        self.ids += [(origin.file, at) for origin, at in zip(batch.origins, batch.ordinals, strict=True)]
        self.payloads += batch.payloads
        self.reports += batch.reports
        return batch

    def take(self, count=0):
        """At least `count` records, and any more that come before the follow falls idle."""
        wait_until(lambda: len(self.payloads) >= count or (self.pull() and False), timeout=20)
        idle = 0
        while idle < 2:
            began = time.monotonic()
            idle = 0 if self.pull() else idle + (time.monotonic() - began > 0.07)
        taken, self.payloads = self.payloads, []
        assert len(set(self.ids)) == len(self.ids)
        return taken

    def expect(self, *data):
        wanted = b"".join(data).splitlines()
        assert self.take(len(wanted)) == wanted

    @property
    def failures(self):
        return {one.file: one.error for one in self.reports if isinstance(one, FileReport) and one.error}

    @property
    def warnings(self):
        return " ".join(note.text for note in self.reports if isinstance(note, Note) and note.warning)

    @property
    def gaps(self):
        return sum(note.is_gap for note in self.reports if isinstance(note, Note))


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    players = []

    def start(path, **options):
        players.append(Player(path, **options))
        return players[-1]

    yield start
    for player in players:
        player.batches.close()


def lines(start, stop=None):
    return b"".join(b'{"n":%d}\n' % n for n in range(start, stop or start + 1))


def append(name, data):
    with open(name, "ab") as file:
        file.write(data)


def compress(name):
    Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    os.remove(name)


def rotate(how):
    """As logrotate does it."""
    for old in sorted(Path().glob("app.log.*"), key=lambda path: -int(path.name.split(".")[2])):
        _, _, number, *rest = old.name.split(".")
        old.rename(".".join(["app.log", str(int(number) + 1), *rest]))
    if how.startswith("copy"):
        shutil.copy("app.log", "app.log.1")
        os.truncate("app.log", 0)
    else:
        os.rename("app.log", "app.log.1")
        Path("app.log").touch()
    if how.endswith("gzip"):
        compress("app.log.1")


ROTATIONS = ["rename", "copy", "rename and gzip", "copy and gzip"]


def test_a_line_split_inside_a_character_waits_for_its_end(follow):
    line = '{"city":"Zürich"}\n'.encode()
    append("a.jsonl", line[:11])
    player = follow("a.jsonl")
    player.expect()
    append("a.jsonl", line[11:])
    player.expect(line)


def test_a_half_written_line_arrives_whole_after_a_resume(follow):
    append("a.jsonl", b'{"n":1}\n{"n":')
    player = follow("a.jsonl")
    player.expect(lines(1))
    player.resume()
    append("a.jsonl", b"2}\n")
    player.expect(lines(2))


def test_files_and_folders_may_appear_later(follow):
    player = follow("logs/**/*.jsonl")
    player.expect()
    os.makedirs("logs/host")
    for number in (10, 2):
        append(f"logs/host/part{number}.jsonl", lines(number))
    append("logs/host/notes.txt", lines(3))
    player.expect(lines(2), lines(10))


@pytest.mark.parametrize("is_resumed", [False, True], ids=["live", "resumed"])
@pytest.mark.parametrize("path", ["app.log", "app.log*"])
@pytest.mark.parametrize("how", ROTATIONS)
def test_several_rotations_between_two_scans_lose_and_repeat_nothing(follow, how, path, is_resumed):
    append("app.log", lines(0, 3))
    player = follow(path)
    player.expect(lines(0, 3))
    if is_resumed:
        player.resume()
    for number in range(3, 6):
        append("app.log", lines(number))
        rotate(how)
    append("app.log", lines(6))
    player.expect(lines(3, 7))
    assert ("truncated" in player.warnings) == how.startswith("copy") and not player.failures
    assert bool(player.gaps) == how.startswith("copy")


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_writes_rotations_scans_and_resumes_gives_each_line_once_in_order(follow, seed):
    chance, written = random.Random(seed), 0
    Path("app.log").touch()
    player = follow(["app.log", "app.log*"][seed % 2])
    player.pull()
    for _ in range(40):
        count = chance.choice([1, 3, 1000, 30_000] if seed else [1, 2])
        append("app.log", lines(written, written := written + count))
        if chance.random() < 0.4:
            rotate(chance.choice(ROTATIONS))
        for _ in range(chance.randrange(4)):
            player.pull()
        if chance.random() < 0.15:
            player.resume()
    player.expect(lines(0, written))
    assert not player.failures


def test_a_renamed_file_is_not_sent_again_while_it_is_gzipped_or_after(follow):
    append("app.log", content := lines(0, 2000))
    player = follow("app.log*")
    player.expect(content)
    os.rename("app.log", "app.log.1")
    player.expect()
    packed = gzip.compress(content)
    for piece in (packed[:1], packed[1:20], packed[20:2000], packed[2000:]):
        append("app.log.1.gz", piece)
        player.expect()
    os.remove("app.log.1")
    player.expect()
    player.resume()
    player.expect()
    assert not player.warnings


def test_a_copy_is_not_sent_while_it_waits_for_the_truncation_even_if_it_lacks_the_last_lines(follow):
    append("app.log", lines(0, 5))
    player = follow("app.log*")
    player.expect(lines(0, 5))
    shutil.copy("app.log", "app.log.1")
    append("app.log", lines(5))
    player.expect(lines(5))
    Path("app.log").write_bytes(lines(6))
    player.expect(lines(6))


def test_a_file_first_seen_together_with_its_copy_is_sent_once(follow):
    player = follow("app.log*")
    player.expect()
    append("app.log", lines(0, 5))
    shutil.copy("app.log", "app.log.1")
    player.expect(lines(0, 5))


@pytest.mark.parametrize("new_name", ["app.log.1", "anything", "away/app.log"])
def test_a_writer_may_go_on_in_the_renamed_file(follow, new_name):
    os.mkdir("away")
    append("app.log", lines(1))
    player = follow("app.log")
    player.expect(lines(1))
    append("app.log", lines(2))
    os.rename("app.log", new_name)
    append("app.log", lines(3))
    player.expect(lines(2, 4))
    append(new_name, lines(4))
    player.expect(lines(4))


def test_what_was_rotated_before_the_follow_is_not_played(follow):
    append("app.log.1", lines(1))
    append("app.log", lines(2))
    player = follow("app.log")
    player.expect(lines(2))
    compress("app.log.1")
    rotate("rename")
    append("app.log", lines(3))
    player.expect(lines(3))


def test_a_compressed_file_that_is_no_rotation_is_not_played_unless_it_matches(follow):
    player = follow("*.jsonl")
    player.expect()
    append("out.jsonl.gz", gzip.compress(lines(1)))
    append("a.jsonl", lines(2))
    player.expect(lines(2))


def test_a_compressed_file_that_is_overwritten_plays_from_its_start(follow):
    player = follow("*.gz")
    for content in (lines(0, 10), lines(10, 50)):
        Path("a.jsonl.gz").write_bytes(gzip.compress(content))
        player.expect(content)


def test_a_zip_file_fails_by_name_and_the_others_play(follow):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("inner.jsonl", lines(1))
    append("b.jsonl", lines(2))
    player = follow("*")
    player.expect(lines(2))
    assert list(map(str, player.reports)) == [
        "a.zip: a zip or tar file cannot be followed; play it without --follow"
    ]


@pytest.mark.parametrize("path", ["app.log", "app.log*"])
def test_no_line_is_lost_while_a_writer_rotates_in_another_thread(follow, path):
    def write():
        for number in range(0, 6000, 100):
            append("app.log", lines(number, number + 100))
            rotate(chance.choice(ROTATIONS))
            time.sleep(chance.random() / 30)

    chance = random.Random(1)
    Path("app.log").touch()
    player = follow(path)
    player.pull()
    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        player.pull()
    assert sorted(player.take(6000)) == sorted(lines(0, 6000).splitlines()) and not player.failures


def test_a_file_truncated_and_refilled_plays_from_its_start_after_a_gap(follow):
    append("a.jsonl", lines(0, 100))
    player = follow("a.jsonl")
    player.expect(lines(0, 100))
    Path("a.jsonl").write_bytes(lines(100, 300))
    player.expect(lines(100, 300))
    assert "may be lost" in player.warnings and player.gaps == 1


def test_a_file_deleted_and_made_again_gives_its_last_lines_and_then_the_new_ones(follow):
    append("a.jsonl", lines(1))
    player = follow("a.jsonl")
    player.expect(lines(1))
    append("a.jsonl", b'{"n":2}')
    os.remove("a.jsonl")
    append("a.jsonl", lines(1))
    player.expect(lines(2), lines(1))
    assert not player.gaps


@pytest.mark.parametrize(("deleted", "gaps"), [("app.log.1", 0), ("app.log", 1)])
def test_a_file_deleted_while_stopped_is_a_gap_unless_its_writer_had_gone_on(follow, deleted, gaps):
    append("app.log.1", lines(1))
    append("app.log", lines(2))
    player = follow("app.log*")
    player.expect(lines(1, 3))
    player.resume()
    os.remove(deleted)
    player.expect()
    assert (player.gaps, player.failures) == (gaps, {})


def test_a_file_saved_anew_with_more_lines_goes_on(follow):
    append("a.jsonl", lines(0, 2))
    player = follow("a.jsonl")
    player.expect(lines(0, 2))
    append("draft", lines(0, 3))
    os.replace("draft", "a.jsonl")
    player.expect(lines(2))


@pytest.mark.parametrize("is_sparse", [True, False])
def test_the_line_after_a_hole_of_nuls_arrives(follow, is_sparse):
    append("a.jsonl", lines(1))
    player = follow("a.jsonl")
    player.expect(lines(1))
    with open("a.jsonl", "wb") as file:
        file.seek(20_000_000) if is_sparse else file.write(bytes(20_000_000))
        file.write(lines(2))
    player.expect(lines(2))
    player.resume()
    append("a.jsonl", lines(3))
    player.expect(lines(3))


def test_a_gzipped_file_resumes_at_its_next_record(follow):
    Path("a.jsonl.gz").write_bytes(gzip.compress(lines(1, 1001)))
    player = follow("a.jsonl.gz")
    player.cursor = wait_until(player.pull).cursor_before(400)
    player.payloads, player.ids = [], []
    player.resume()
    player.expect(lines(401, 1001))


def test_a_compressed_file_may_arrive_slowly_and_one_that_stays_cut_fails(follow, monkeypatch):
    packed = gzip.compress(content := lines(0, 50_000))
    append("a.jsonl.gz", packed[:30_000])
    player = follow("*.gz")
    player.expect()
    append("a.jsonl.gz", packed[30_000:])
    player.expect(content)
    monkeypatch.setattr(tail, "QUIET_SECONDS", 0.3)
    append("b.jsonl.gz", gzip.compress(lines(5, 9000))[:5000])
    wait_until(lambda: [report for report in player.pull().reports if isinstance(report, FileReport)])
    states = [(report.file, report.state) for report in player.reports if isinstance(report, FileReport)]
    assert states == [("a.jsonl.gz", "done"), ("b.jsonl.gz", "failed")]
    assert (cut := player.take()) and cut == lines(5, 9000).splitlines()[: len(cut)]


def test_a_damaged_compressed_file_gives_no_record(follow, monkeypatch):
    monkeypatch.setattr(tail, "QUIET_SECONDS", 0.1)
    packed = bytearray(gzip.compress(lines(0, 200_000)))
    packed[-6] ^= 1
    append("a.jsonl.gz", packed)
    player = follow("*.gz")
    wait_until(lambda: player.pull().reports)
    assert "--salvage" in player.failures["a.jsonl.gz"] and not player.payloads


@pytest.mark.parametrize("is_resumed", [False, True], ids=["live", "resumed"])
def test_a_file_that_is_deleted_before_it_is_read_fails(follow, is_resumed):
    for name in ("a", "b", "c"):
        append(f"{name}.jsonl", lines(ord(name)))
    player = follow("*.jsonl")
    wait_until(player.pull)
    if is_resumed:
        player.pull()
        player.resume()
    os.remove("a.jsonl")
    os.remove("b.jsonl")
    player.expect(lines(ord("a")), lines(ord("c")))
    assert player.failures == {"b.jsonl": tail.LOST}


@pytest.mark.parametrize("is_resumed", [False, True], ids=["live", "resumed"])
def test_a_file_that_is_truncated_before_its_end_is_read_fails_with_no_cut_line(follow, is_resumed):
    append("a.jsonl", content := lines(0, 100_000))
    player = follow("a.jsonl")
    wait_until(player.pull)
    if is_resumed:
        player.resume()
    os.truncate("a.jsonl", 0)
    taken = player.take()
    assert taken == content.splitlines()[: len(taken)] and player.failures == {"a.jsonl": tail.LOST}


def test_lines_that_come_and_go_while_the_follow_is_busy_fail_their_files(follow, monkeypatch):
    monkeypatch.setattr(follower, "_MOST_OPEN", 1)
    for name in ("closed", "idle", "open"):
        append(f"{name}.jsonl", lines(len(name)))
    player = follow("*.jsonl")
    player.take(3)
    for name in ("closed", "new", "open"):
        append(f"{name}.jsonl", lines(9))
    for name in ("closed", "idle", "new", "open"):
        os.remove(f"{name}.jsonl")
    player.expect(lines(9))
    assert sorted(map(os.path.basename, player.failures)) == ["closed.jsonl", "new.jsonl"]


@pytest.mark.parametrize("is_moved_away", [False, True], ids=["deleted", "moved away"])
@pytest.mark.parametrize("is_renamed", [False, True], ids=["written in place", "renamed into place"])
def test_a_file_that_comes_and_goes_as_another_appears_is_a_gap(follow, is_renamed, is_moved_away):
    os.mkdir("away")
    player = follow("*.jsonl")
    player.expect()
    append("lost.jsonl", lines(1))
    os.rename("lost.jsonl", "away/lost.jsonl") if is_moved_away else os.remove("lost.jsonl")
    append("new.tmp" if is_renamed else "new.jsonl", lines(2))
    if is_renamed:
        os.rename("new.tmp", "new.jsonl")
    player.expect(lines(2))
    # It fails if the watch happens to report the two files one after the other.
    assert player.gaps + len(player.failures) == 1
    assert "lost.jsonl" in player.warnings + "".join(player.failures)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked about renames")
def test_files_that_are_renamed_before_they_are_opened_are_no_loss(follow):
    player = follow("*.jsonl")
    player.expect()
    for n in range(3):
        append(f"draft{n}.jsonl", lines(n))
        os.rename(f"draft{n}.jsonl", f"final{n}.jsonl")
    player.expect(lines(0, 3))
    assert (player.gaps, player.failures) == (0, {})


def test_a_copy_is_named_and_plays_once_it_differs(follow):
    append("app.log", start := lines(0, 100_000))
    player = follow("app.log*")
    player.expect(start)
    append("app.log.new", start)
    player.expect()
    assert ["app.log.new is not played: it is a copy" in str(note) for note in player.reports] == [True]
    append("app.log.new", lines(7))
    player.expect(start, lines(7))


def test_rotated_logs_play_oldest_first_whatever_their_times(follow):
    for age, name in enumerate(["app.log", "app.log.1", "app.log.2"]):
        append(name, lines(2 - age))
        os.utime(name, (1e9 + age, 1e9 + age))
    follow("app.log*").expect(lines(0, 3))


def test_tables_that_start_alike_each_keep_their_position_and_header(follow):
    append("a.csv", b"id,v\n1,x\n")
    player = follow("*.csv", format="csv")
    player.expect(b'{"id":"1","v":"x"}')
    append("b.csv", b"id,v\n1,x\n")
    player.expect(b'{"id":"1","v":"x"}')
    player.resume()
    append("a.csv", b"2,a\n")
    append("b.csv", b"2,b\n")
    player.expect(b'{"id":"2","v":"a"}\n{"id":"2","v":"b"}')


def test_a_file_replaced_while_stopped_is_reported_and_never_entered_midway(follow):
    append("a.jsonl", lines(0, 10))
    player = follow("a.jsonl")
    player.expect(lines(0, 10))
    player.resume()
    os.remove("a.jsonl")
    append("a.jsonl", lines(20, 50))
    player.expect(lines(20, 50))
    assert "replaced" in player.warnings and player.gaps == 1


@pytest.mark.parametrize("rows", [0, 3, 700_000])
def test_from_end_on_a_table_reads_the_header_and_starts_at_a_line(follow, rows):
    append("a.csv", b"\xef\xbb\xbfid,v\n" + b"0,older\n" * rows + b"1,ha")
    player = follow("*.csv", format="csv", from_end=True)
    player.expect()
    append("a.csv", b"lf\n")
    append("b.csv", b"id,v\n2,new\n")
    player.expect(b'{"id":"1","v":"half"}\n{"id":"2","v":"new"}')


def test_from_end_knows_the_line_numbers_after_a_large_file(follow):
    append("a.jsonl", b"\xef\xbb\xbf" + lines(0, 500_000))
    player = follow("a.jsonl", from_end=True)
    player.expect()
    append("a.jsonl", lines(7))
    assert list(wait_until(player.pull).lines) == [500_001]


def test_a_checkpoint_wins_over_from_end(follow):
    append("a.jsonl", lines(0, 1000))
    player = follow("*.jsonl", from_end=True)
    player.expect()
    player.resume()
    append("a.jsonl", lines(1000))
    append("b.jsonl", lines(1001))
    player.expect(lines(1000, 1002))


def test_more_files_than_may_be_open_are_all_followed(follow, monkeypatch):
    monkeypatch.setattr(follower, "_MOST_OPEN", 3)
    player = follow("*.jsonl")
    for first in (0, 20):
        for number in range(20):
            append(f"part{number:02}.jsonl", lines(first + number))
        player.expect(lines(first, first + 20))


def test_a_multiline_record_is_sent_once_its_file_falls_quiet(follow):
    append("app.log", b"[1] a\n[2] b\n\tat c\n")
    assert follow("app.log", record_start=r"\[").take(2) == [b"[1] a", b"[2] b\n\tat c"]


def test_the_last_line_of_a_rotated_file_needs_no_line_end(follow, monkeypatch):
    monkeypatch.setattr(tail, "QUIET_SECONDS", 0.1)
    append("app.log", b'{"n":1}\n{"n":2}')
    player = follow("app.log")
    player.expect(lines(1))
    rotate("rename")
    player.expect(lines(2))


@pytest.mark.parametrize(("how", "gaps"), [("rename and gzip", 0), ("copy and gzip", 1)])
def test_a_killed_command_resumes_through_a_rotation_and_the_stream_holds_each_line_once(
    tmp_path, monkeypatch, command, server, how, gaps
):
    monkeypatch.chdir(tmp_path)
    arguments = ["play", "app.log", "--follow", "--checkpoint", "at.json", "--summary", "-"]
    arguments += ["--server", server.url, "--create-stream", "S"]
    subscriber = server.subscribe()
    append("app.log", lines(0, 100))
    with command(*arguments, wait=False) as first:
        try:
            subscriber.payloads(100)
        finally:
            first.kill()
    append("app.log", lines(100, 150))
    rotate(how)
    append("app.log", lines(150, 200))
    with command(*arguments, wait=False) as second:
        try:
            wait_until(lambda: b'{"n":199}' in subscriber.payloads())
        finally:
            second.send_signal(signal.SIGINT)
        summary = json.loads(second.communicate()[0])
    assert (second.returncode, summary["gaps"], summary["success"]) == (gaps, gaps, 200)
    assert [message.data for message in iterate_stream(server, "S")] == lines(0, 200).splitlines()


@pytest.mark.parametrize("is_copied", [True, False])
def test_lines_truncated_unseen_fail_when_the_writers_offset_shows_them(follow, is_copied):
    with open("app.log", "wb", buffering=0) as writer:
        writer.write(lines(1))
        player = follow("app.log")
        player.expect(lines(1))
        for n in (2, 4):
            writer.write(lines(n))
            if is_copied:
                shutil.copy("app.log", f"app.log-2026010{n}")
            writer.truncate(0)
            writer.write(lines(n + 1))
            player.expect(lines(n) * is_copied, lines(n + 1))
            player.resume()
    errors = [one.error for one in player.reports if isinstance(one, FileReport) and one.error]
    assert errors == ([] if is_copied else ["8 bytes of it went unread before it was truncated"] * 2)


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda name: os.rename(name, "old")])
def test_a_folder_that_is_made_again_is_watched_again(follow, monkeypatch, remove):
    monkeypatch.setattr(changes, "_RELIST_SECONDS", 3600)
    os.mkdir("logs")
    player = follow("logs/*.log")
    player.take()
    remove("logs")
    os.mkdir("logs")
    player.take()
    append("logs/a.log", lines(1))
    player.expect(lines(1))


@pytest.mark.parametrize("path", ["logs", "logs/**/*.log"])
def test_links_that_loop_are_not_gone_round(follow, path):
    os.makedirs("logs/day")
    os.symlink("..", "logs/day/all")
    os.symlink(".", "logs/day/here")
    player = follow(path)
    player.take()
    append("logs/day/a.log", lines(1))
    player.expect(lines(1))


def test_a_folder_that_may_not_be_read_is_named_once(follow, monkeypatch):
    os.makedirs("logs/closed")
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).endswith("closed"))
    player = follow("logs/*/*.log")
    player.take()
    assert player.warnings.count("closed may not be read") == 1
