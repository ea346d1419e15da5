import json
import re
from xml.etree import ElementTree

import pytest

from tests.support.archives import write_lines
from tests.support.services import acknowledge, consume, serve
from tests.support.streams import create_stream


@pytest.fixture
def play(server, command, tmp_path):
    def price(client, message):
        client.publish("priced", message.data)
        acknowledge(client, message)

    create_stream(server)
    consume(server, price)
    write_lines(tmp_path / "orders.jsonl", [b'{"id":%d}' % n for n in range(20)])
    usual = ["--server", server.url, "--interval", "0", "--until-idle", "100ms", "--junit", "junit.xml"]
    observed = ["--wait-for", "EVENTS/worker", "--capture", "priced", "--key", "id"]
    return lambda *more: command("play", "orders.jsonl", *usual, *observed, *more)


def cases(folder):
    found = ElementTree.parse(folder / "junit.xml").iter("testcase")
    return {case.get("name"): case.findtext("failure") for case in found}


def test_a_passing_run_reports_what_it_saw(play, tmp_path):
    done = play("--require", ".unanswered == 0", "--summary", "-")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["captured"], summary["unanswered"]) == (0, 20, 0)
    assert summary["latency"].keys() >= {"p50", "p90", "p99", "max"}
    assert summary["consumers"]["EVENTS/worker"].keys() >= {"pending", "max_pending", "redelivered"}
    assert "Captured 20 messages, 0 unanswered. Latency: p50 " in done.stderr
    assert "EVENTS/worker: 0 behind, at most " in done.stderr
    assert cases(tmp_path) == {
        "every record is delivered": None,
        "EVENTS/worker acknowledges everything": None,
        "the capture of priced is complete": None,
        ".unanswered == 0": None,
    }


def test_quiet_prints_only_problems(play, tmp_path):
    done = play("--quiet", "--require", ".captured == 20")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    done = play("--quiet", "--require", ".captured == 21", "--require", ".failed == 0")
    failure = "--require '.captured == 21' is not met: .captured is 20"
    assert (done.returncode, done.stderr.splitlines()[0]) == (1, f"error: {failure}")
    assert {name: why for name, why in cases(tmp_path).items() if why} == {".captured == 21": failure}


def test_failed_records_are_in_the_report(play, tmp_path):
    write_lines(tmp_path / "orders.jsonl", [b'{"id":1}', b"{<bad>"])
    assert play().returncode == 1
    assert cases(tmp_path)["every record is delivered"].startswith("1 record failed\norders.jsonl:2: ")


@pytest.mark.parametrize("wrong", [["--wait-for", "EVENTS/nobody"], ["--rate", "5"]])
def test_a_refused_job_does_not_leave_an_earlier_pass_behind(play, tmp_path, wrong):
    assert play().returncode == 0
    done = play(*wrong)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert [wrong[0] in why for why in cases(tmp_path).values()] == [True]


def test_a_key_that_no_piped_message_has_fails_the_run(server, command):
    options = ["--capture", "events.replay", "--until-idle", "10ms", "--key", "idd"]
    done = command("play", "-", "--server", server.url, *options, input='{"id":1}\n')
    assert done.returncode == 1 and "error: --key idd: no message has that field" in done.stderr


def test_a_plain_run_does_not_load_what_observes(server, command, tmp_path, monkeypatch):
    write_lines(tmp_path / "one.jsonl", [b"1"])
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = command("play", "one.jsonl", "--server", server.url)
    assert set(re.findall(r"core\.observing\.(\w+)", done.stderr)) == {"base", "report"}


def test_after_a_kill_the_capture_has_the_reply_to_every_request(server, command, tmp_path):
    write_lines(tmp_path / "many.jsonl", [b"%d" % n for n in range(3000)])
    service = serve(server, "ask", lambda client, message: client.publish(message.reply, message.data))
    line = ["play", "many.jsonl", "--server", server.url, "--subject", "ask", "--request"]
    line += ["--capture-to", "got.jsonl", "--checkpoint", "checkpoint"]
    with command(*line, "--rate", "500", wait=False) as killed:
        service.messages(300)
        killed.kill()
    assert command(*line, "--interval", "0").returncode == 0
    replies = [json.loads(one).get("text") for one in (tmp_path / "got.jsonl").read_text().splitlines()]
    assert list(dict.fromkeys(filter(None, replies))) == [str(n) for n in range(3000)]
