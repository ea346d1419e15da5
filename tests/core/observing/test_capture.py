import json
import time
from pathlib import Path

import pytest

from replay_console.core import DestinationError, Failure, JobError, Replay, override, play
from tests.support.archives import write_lines
from tests.support.nats import wait_until
from tests.support.services import id_of, serve


def echo(client, message):
    client.publish("events.out", message.data)


def test_everything_from_the_first_answer_to_the_last_is_captured(server, job, got):
    serve(server, "events.in", echo)
    summary = play(job(3000, capture=["events.out"], capture_to=got, key="id", until_idle="1s"))
    assert got.ids() == list(range(3000))
    assert (summary.exit_code, summary.captured, summary.unanswered) == (0, 3000, 0)
    latency = summary.latency
    assert latency.count == 3000 and 0 < latency.p50 <= latency.p90 <= latency.p99 <= latency.max


def test_a_flat_out_run_does_not_outrun_its_own_capture(start_server, job, tmp_path):
    server = start_server("max_pending: 4MB")
    write_lines(tmp_path / "events.jsonl", [b'"%b"' % (b"x" * 2000)] * 15_000)
    summary = play(job(server=server.url, capture=["events.in"]))
    assert (summary.exit_code, summary.captured, summary.capture_gaps) == (0, 15_000, 0)


def test_a_message_that_two_subjects_match_is_captured_once(server, job, got):
    play(job(capture=["events.*", "events.in"], capture_to=got))
    assert got.ids() == list(range(20))


def test_a_wildcard_that_hears_our_own_messages_does_not_take_them_for_answers(server, job):
    serve(server, "events.in", lambda client, message: id_of(message) >= 5 and echo(client, message))
    summary = play(job(capture=["events.>"], key="id", until_idle="1s"))
    assert (summary.captured, summary.unanswered, summary.latency.count) == (35, 5, 15)


def test_our_own_messages_are_no_answers_however_many_subjects_they_have(job):
    summary = play(job(12_000, subject="events.{id}", rate=20_000, capture=["events.>"], key="id"))
    assert (summary.captured, summary.unanswered, summary.latency) == (12_000, 12_000, None)


def test_the_messages_of_a_second_output_are_no_answers(job):
    outputs = [{"name": name, "type": "nats", "subject": f"events.{name}"} for name in "ab"]
    summary = play(override(job(subject=None, capture=["events.>"], key="id"), ports={"outputs": outputs}))
    assert (summary.captured, summary.unanswered, summary.latency) == (40, 20, None)


def test_the_captured_side_may_name_and_spell_the_key_in_its_own_way(server, job):
    def answer(client, message):
        client.publish("events.out", json.dumps({"order": {"ref": str(id_of(message))}}).encode())

    serve(server, "events.in", answer)
    assert play(job(capture=["events.out"], key="id=order.ref", until_idle="1s")).unanswered == 0
    notes = []
    summary = play(job(capture=["events.out"], key="id", until_idle="1s"), on_event=notes.append)
    assert (summary.unanswered, summary.latency) == (20, None)
    assert any("No captured message has the field id" in str(note) for note in notes)


def test_latency_counts_from_when_a_message_was_due(server, job, tmp_path):
    def stall_the_sender(event):
        if isinstance(event, Failure):
            time.sleep(0.4)

    path = tmp_path / "events.jsonl"
    write_lines(path, [b'{"id":0}', b"{bad", b'{"id":1}', b'{"id":2}', b'{"id":3}'])
    late = job(rate=20, capture=["events.in"], key="id")
    summary = play(late, on_event=stall_the_sender)
    assert summary.latency.max >= summary.max_lateness >= 0.25


def test_a_pause_a_seek_and_more_passes_leave_every_message_paired(server, job):
    replay = Replay(job(capture=["events.in"], key="id", repeat=2, loop_pause="0", rate=1000))
    replay.set_breakpoints([11])
    with replay:
        wait_until(lambda: replay.snapshot().paused_before)
        replay.set_breakpoints([])
        replay.seek(record=6)
        replay.resume()
        summary = replay.wait()
    assert (summary.success, summary.captured, summary.latency.count, summary.unanswered) == (45, 45, 45, 0)


def test_a_deliberate_fault_is_neither_unanswered_nor_slow(server, job):
    def answer_each_order_once(client, message):
        if message.data in originals:
            originals.remove(message.data)
            echo(client, message)

    originals = {b'{"id":%d}' % n for n in range(100)}
    serve(server, "events.in", answer_each_order_once)
    faults = ["drop=10%", "duplicate=10%", "corrupt=10%", "delay=2%:2s"]
    summary = play(
        job(100, capture=["events.out"], key="id", fault=faults, seed=1, rate=5000, until_idle="1s")
    )
    assert all(summary.faults.values()) and (summary.exit_code, summary.unanswered) == (0, 0)
    assert summary.latency.count == 100 - summary.faults["drop"] - summary.faults["corrupt"]
    assert summary.latency.max < 1.9


def test_a_subject_that_is_never_quiet_fails_the_run_at_the_timeout(server, job):
    serve(server, "events.*", echo)
    summary = play(job(1, capture=["events.out"], until_idle="5s", timeout="300ms"))
    assert summary.error == "the capture had not been quiet for 5s after --timeout 300ms"
    assert (summary.status, summary.exit_code) == ("finished", 1)


def test_a_stop_keeps_what_has_arrived(server, job, got):
    with Replay(job(capture=["events.in"], capture_to=got, until_idle="50s")) as replay:
        wait_until(lambda: replay.snapshot().waiting_for == "50s of quiet")
        summary = replay.stop()
    assert (summary.status, summary.exit_code, got.ids()) == ("stopped", 130, list(range(20)))


def test_a_lost_connection_is_a_gap_and_sending_waits_for_the_subscription(server, job, got):
    replay = Replay(job(capture=["events.in"], capture_to=got))
    replay.set_breakpoints([11])
    with replay:
        wait_until(lambda: replay.snapshot().summary.captured == 10)
        server.kill()
        wait_until(lambda: replay.snapshot().summary.capture_gaps)
        replay.resume()
        server.start()
        summary = replay.wait()
    assert (summary.exit_code, summary.error) == (1, "the capture has 1 gap")
    assert "gap" in got.lines()[10] and got.ids() == list(range(20))


def test_a_resumed_run_adds_to_the_capture_and_marks_the_gap(server, job, got, tmp_path):
    resumable = job(capture=["events.in"], capture_to=got, checkpoint=str(tmp_path / "checkpoint"))
    replay = Replay(resumable)
    replay.set_breakpoints([11])
    with replay:
        wait_until(lambda: replay.snapshot().summary.captured == 10)
    summary = play(resumable)
    assert (summary.exit_code, summary.captured, summary.capture_gaps) == (1, 20, 1)
    assert got.ids() == list(range(20))


def test_a_forbidden_subject_is_refused_before_anything_is_sent(start_server, job, got):
    user = '{user: u, password: p, permissions: {subscribe: {deny: "events.out"}}}'
    server = start_server(f"authorization {{ users = [{user}] }}\nno_auth_user: u")
    heard = server.subscribe("events.in")
    with pytest.raises(DestinationError, match="Permissions Violation for Subscription"):
        play(job(server=server.url, capture=["events.out"], capture_to=got))
    assert heard.payloads() == [] and not Path(got).exists()


def test_an_existing_file_is_replaced_only_when_the_job_says_so(server, job, got):
    Path(got).write_text("earlier")
    with pytest.raises(JobError, match="exists") as refusal:
        play(job(capture=["events.in"], capture_to=got))
    assert refusal.value.field == "capture_to"
    play(job(capture=["events.in"], capture_to=got, overwrite=True))
    assert len(got.ids()) == 20


def test_a_dry_run_observes_nothing(server, job, got):
    summary = play(job(capture=["a"], capture_to=got, wait_for=["NO/such"], require=["false"], dry_run=True))
    assert (summary.exit_code, summary.would_send, Path(got).exists()) == (0, 20, False)
