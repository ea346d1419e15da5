import gzip
import json
import os
import signal

import pytest

from tests.support.archives import numbers, records, write_lines
from tests.support.nats import free_port


@pytest.fixture
def play(command, server, tmp_path):
    write_lines(tmp_path / "a.jsonl", records(3))
    return lambda *arguments, **options: command("play", *arguments, "--server", server.url, **options)


CAPTURE = [
    b'{"format":"replay-console-capture","version":1}',
    b'{"time":1,"subject":"orders.new","headers":["Trace: a"],"text":"two\\nlines"}',
]


def test_the_summary_is_the_only_thing_on_standard_output(play, server):
    subscriber = server.subscribe()
    done = play("a.jsonl", "--summary", "-", "--expect", 3)
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["status"], summary["total"], summary["bytes"]) == (0, "finished", 3, 21)
    assert f"events.replay on {server.url}" in done.stderr and "every 10ms" in done.stderr
    assert [(message.subject, message.data) for message in subscriber.messages(3)] == [
        ("events.replay", record) for record in records(3)
    ]


def test_the_real_files_arrive_exactly(play, server, shared_data):
    accepted = sorted((shared_data / "json-accept").iterdir())
    subscriber = server.subscribe()
    done = play(
        shared_data / "nginx-status.jsonl", shared_data / "flights-2k.json", *accepted, "--interval", "0"
    )
    arrived = subscriber.payloads(2100)
    assert done.returncode == 0, done.stderr
    assert arrived[:100] == (shared_data / "nginx-status.jsonl").read_bytes().splitlines()
    assert b"[%b]" % b",".join(arrived[100:2100]) == (shared_data / "flights-2k.json").read_bytes().strip()
    documents = [json.loads(path.read_bytes()) for path in accepted]
    expected = [
        one for document in documents for one in (document if isinstance(document, list) else [document])
    ]
    assert list(map(json.loads, arrived[2100:])) == expected


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["*.nothing"], 2, "*.nothing"),
        (["a.jsonl", "--interval", "soon"], 2, "not a duration"),
        (["a.jsonl", "--subject", "a.*"], 2, "a.*"),
        (["a.jsonl", "--intervl", "0"], 2, "--interval"),
        (["--job", "missing.json"], 2, "missing.json"),
        ([], 2, "no file"),
        (["a.jsonl", "--expect", "4"], 1, "expected 4"),
        (["a.jsonl", "--select", "$.missing"], 1, "matches nothing"),
        (["a.jsonl", "--jetstream"], 3, "--create-stream"),
    ],
)
def test_each_mistake_has_its_exit_code_and_no_traceback(play, arguments, code, message):
    done = play(*arguments)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (code, True, False), (
        done.stderr
    )


def test_an_unreachable_server_exits_3_with_a_summary_and_no_password(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", records(3))
    done = command(
        "play", "a.jsonl", "--server", f"nats://ann:hunter2@127.0.0.1:{free_port()}", "--summary", "-"
    )
    assert (done.returncode, json.loads(done.stdout)["success"]) == (3, 0)
    assert "hunter2" not in done.stdout + done.stderr


def test_an_unreadable_file_does_not_stop_the_others(play, server, tmp_path):
    (tmp_path / "0.jsonl.gz").write_bytes(gzip.compress(b"{}")[:12])
    subscriber = server.subscribe()
    done = play("0.jsonl.gz", "a.jsonl", "--summary", "-")
    assert (done.returncode, json.loads(done.stdout)["failed_files"], "0.jsonl.gz" in done.stderr) == (
        1,
        1,
        True,
    )
    assert subscriber.payloads(3) == records(3)


@pytest.mark.parametrize(("stopper", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_cleanly_with_a_true_summary(play, server, stopper, code):
    subscriber = server.subscribe()
    process = play("a.jsonl", "--interval", "1h", "--summary", "-", wait=False)
    subscriber.payloads(1)
    process.send_signal(stopper)
    summary = json.loads(process.communicate()[0])
    assert (process.returncode, summary["status"], summary["success"]) == (code, "stopped", 1)


def test_options_win_over_the_job_whose_paths_start_at_its_file(play, server, tmp_path):
    write_lines(tmp_path / "jobs" / "b.jsonl", records(2, 7))
    (tmp_path / "jobs" / "job.json").write_text(
        '{"path": "b.jsonl", "subject": "events.old", "interval": "1h"}'
    )
    subscriber = server.subscribe("events.new")
    assert play("--job", "jobs/job.json", "--subject", "events.new", "--rate", 1000).returncode == 0
    assert subscriber.payloads(2) == records(2, 7)


def test_a_dry_run_tells_what_would_happen_and_touches_nothing(play, server, tmp_path):
    subscriber = server.subscribe()
    done = play(
        "a.jsonl",
        "--dry-run",
        "--subject",
        "events.{n}",
        "--interval",
        "1m",
        "--checkpoint",
        "c",
        "--out",
        "o",
    )
    assert done.returncode == 0
    for fact in (server.url, "3 messages over 2m00s", "events.2: 1 message"):
        assert fact in done.stdout
    assert (subscriber.payloads(), os.listdir(tmp_path)) == ([], ["a.jsonl"])


def test_a_slow_default_pace_mentions_the_flat_out_one(play, tmp_path):
    write_lines(tmp_path / "long.jsonl", records(60_000))
    done = play("long.jsonl", "--dry-run")
    assert "--interval 0" in done.stdout and "10m00s" in done.stdout


def test_a_flood_of_bad_lines_is_counted_kept_and_not_printed(play, tmp_path):
    write_lines(tmp_path / "bad.jsonl", [b"\x1b[2Jbad"] * 20_000)
    done = play("bad.jsonl", "--dead-letters", "dead.jsonl", "--summary", "-")
    assert (json.loads(done.stdout)["failed"], len(done.stderr.splitlines()) < 60) == (20_000, True)
    assert "bad.jsonl:1:" in done.stderr and "\x1b" not in done.stderr
    letters = [json.loads(line) for line in (tmp_path / "dead.jsonl").read_bytes().splitlines()]
    assert [(letter["file"], letter["line"], letter["text"]) for letter in letters] == [
        ("bad.jsonl", line, "\x1b[2Jbad") for line in range(1, 20_001)
    ]


def test_dead_letters_can_be_repaired_and_replayed_and_are_not_overwritten(play, server, tmp_path):
    write_lines(tmp_path / "b.csv", [b"id,n", b"1,2", b"3,four"])
    assert play("b.csv", "--types", "n=long", "--dead-letters", "dead.jsonl").returncode == 1
    assert play("b.csv", "--dead-letters", "dead.jsonl").returncode == 2
    (tmp_path / "dead.jsonl").write_text((tmp_path / "dead.jsonl").read_text().replace("3,four", "3,4"))
    subscriber = server.subscribe()
    assert play("dead.jsonl", "--types", "n=long").returncode == 0
    assert subscriber.payloads(1) == [b'{"id":"3","n":4}']


def test_standard_input_is_read_only_when_named(play, server):
    subscriber = server.subscribe()
    reading, writing = os.pipe()
    os.write(writing, b'{"n":9}\n')
    os.close(writing)
    assert play("a.jsonl", stdin=reading).returncode == play("-", stdin=reading).returncode == 0
    os.close(reading)
    assert numbers(subscriber.payloads(4)) == [0, 1, 2, 9]


def test_play_imports_no_qt_and_nothing_that_it_does_not_need(play):
    done = play("a.jsonl", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "nats" in imported
    assert not imported & {"PySide6", "numpy", "lxml", "jq", "rich", "multiprocessing"}


def test_a_local_server_needs_no_other(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", records(3))
    done = command("play", "a.jsonl", "--local", "--create-stream", "EVENTS", "--summary", "-")
    assert (done.returncode, json.loads(done.stdout)["success"]) == (0, 3)


@pytest.mark.parametrize("options", [["--limit", 1], ["--timestamp", "n", "--speed", 100, "--to", 1]])
def test_the_length_of_a_short_slice_is_estimated(play, options):
    done = play("a.jsonl", *options)
    assert (done.returncode, "for about" in done.stderr) == (0, True), done.stderr


def test_a_wrong_job_replaces_an_earlier_summary_and_no_other_file(play, tmp_path):
    assert play("a.jsonl", "--summary", "outcome.json").returncode == 0
    assert play("a.jsonl", "--summary", "outcome.json", "--rate", 0).returncode == 2
    assert json.loads((tmp_path / "outcome.json").read_text())["exit_code"] == 2
    assert play("a.jsonl", "--summary", "a.jsonl").returncode == 2
    assert (tmp_path / "a.jsonl").read_bytes().split() == records(3)


def test_a_closed_pipe_is_no_success_when_it_cuts_another_output_short(play):
    process = play("a.jsonl", "--out", "-", "--loop", "--loop-pause", "1ms", wait=False)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 3


def test_a_limit_does_not_hide_a_file_that_failed_before_it(play, tmp_path):
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(b'{"n":0}\n{"n":0}\n{"n')[:-8])
    done = play("cut.jsonl.gz", "a.jsonl", "--timestamp", "n", "--interval", "0", "--limit", 4)
    assert (done.returncode, "cut.jsonl.gz" in done.stderr) == (1, True)


def test_a_captured_message_is_replayed_whole_from_its_dead_letter(play, server, tmp_path):
    write_lines(tmp_path / "capture.jsonl", CAPTURE)
    subscriber = server.subscribe("orders.>")
    failing = play("capture.jsonl", "--header", "Id={id}", "--dead-letters", "dead.jsonl")
    assert (failing.returncode, play("dead.jsonl").returncode) == (1, 0)
    assert subscriber.messages(1) == [("orders.new", b"two\nlines", [("Trace", "a")], None)]


def test_a_remap_that_matches_nothing_is_refused_and_the_real_subjects_are_shown(play, tmp_path):
    write_lines(tmp_path / "capture.jsonl", CAPTURE)
    assert play("capture.jsonl", "--remap", "order.>=test.>").returncode == 2
    assert "test.new" in play("capture.jsonl", "--remap", "orders.>=test.>").stderr


def test_a_record_start_that_matches_nothing_is_pointed_out(play, tmp_path):
    write_lines(tmp_path / "a.txt", [b"one", b"two"])
    assert "--record-start matches none" in play("a.txt", "--record-start", r"^\[").stderr
