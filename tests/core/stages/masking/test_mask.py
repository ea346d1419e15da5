import json
import tempfile

import pytest
from msgspec.structs import replace

from replay_console.core import (
    Job,
    JobError,
    Query,
    Recorder,
    Replay,
    Secrets,
    detail,
    export,
    find,
    play,
    preview,
)
from replay_console.core.inspection.rows import close_archive
from tests.support.archives import write_lines
from tests.support.nats import wait_until

REAL = "alice.smith@example.com"


@pytest.fixture(autouse=True)
def _no_key(monkeypatch):
    monkeypatch.delenv("REPLAY_MASK_KEY", raising=False)


def users(tmp_path, *emails, name="a.jsonl"):
    return write_lines(tmp_path / name, [b'{"n": 1.10, "email": "%b"}' % email.encode() for email in emails])


def sent(job, **options):
    got = []
    summary = play(job, output=lambda message: got.append(message.data), **options)
    assert summary.exit_code == 0, summary
    return got


def test_equal_values_stay_equal_across_fields_files_and_with_a_key_runs(tmp_path, monkeypatch):
    users(tmp_path, REAL, "bob@example.com")
    (tmp_path / "b.csv").write_text(f"id,To\n1,{REAL}\n")
    job = Job(path=str(tmp_path), mask=["email,to"], interval="0")
    first = sent(job)
    pseudonym = json.loads(first[0])["email"]
    assert first[0] == b'{"n": 1.10, "email": "%b"}' % pseudonym.encode()
    assert json.loads(first[2])["To"] == pseudonym != json.loads(first[1])["email"]
    assert pseudonym != REAL and first != sent(job)
    with_key = sent(job, secrets=Secrets(mask_key="k"))
    monkeypatch.setenv("REPLAY_MASK_KEY", "k")
    assert sent(job) == with_key != first


def test_no_masked_value_reaches_a_subject_a_header_a_dead_letter_or_a_message(command, server, tmp_path):
    good = b'{"t":1700000000,"email":"%b","k":%d}'
    lines = [good % (REAL.encode(), k) for k in (0, 1, 2)]
    write_lines(tmp_path / "a.jsonl", [*lines, lines[0][:-1], lines[0].replace(b"@", rb"\udc00")])
    (tmp_path / "b.txt").write_text(f"login by {REAL}\n")
    subscriber = server.subscribe("users.>")
    done = command(
        *("play", "a.jsonl", "b.txt", "--mask", "email", "--server", server.url, "--interval", 0),
        *("--subject", "users.{to}", "--header", "To={to}", "--dead-letters", "dead.jsonl"),
        *("--where", "if .k == 1 then .email | tonumber else . end", "--checkpoint", "c.json"),
        *("--map", "if .k == 2 then .email | tonumber else {to: .email} end", "--summary", "-"),
    )
    [message] = subscriber.messages(1)
    letters = (tmp_path / "dead.jsonl").read_text()
    assert (done.returncode, json.loads(done.stdout)["failed"]) == (1, 5)
    assert [bool(json.loads(line)["text"]) for line in letters.splitlines()] == [
        True,
        True,
        False,
        False,
        False,
    ]
    everything = repr(message) + done.stdout + done.stderr + letters + (tmp_path / "c.json").read_text()
    assert "alice" not in everything and "smith" not in everything


def test_every_column_of_a_repeated_name_is_masked(tmp_path):
    (tmp_path / "a.csv").write_text(f"id,Email,Email,id_2\n0\n1,{REAL},{REAL},7\n2,{REAL},{REAL},7\n")
    got = []
    job = Job(path=str(tmp_path / "a.csv"), mask=["email,id"], interval="0", all_rows=True)
    play(job, output=lambda message: got.append(json.loads(message.data)))
    assert got[-1]["Email"] == got[-1]["Email_2"] != REAL and got[-1]["id_2"] == "7"


def test_where_reads_the_real_values(tmp_path):
    job = Job(path=users(tmp_path, "bob@example.com", REAL), mask=["email"], where=f'.email == "{REAL}"')
    [message] = sent(job)
    assert len(json.loads(message)["email"]) == len(REAL) and b"alice" not in message
    assert b"alice" not in preview(job).messages[0].payload
    shown = detail(job, 2)
    close_archive()
    assert shown.row.kept and "alice" not in repr(shown)


def test_a_sort_stores_only_pseudonyms(tmp_path, monkeypatch):
    spill = tmp_path / "spill"
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: spill.open("w+b"))
    path = write_lines(tmp_path / "a.jsonl", [b'{"t":1700000000,"email":"%b"}' % REAL.encode()])
    options = {"path": path, "mask": ["email"], "timestamp": "t", "sort": True}
    [message] = sent(Job(**options, where=".t > 0"))
    assert message in spill.read_bytes() and b"alice" not in spill.read_bytes()
    with pytest.raises(JobError, match="temporary file"):
        play(Job(**options, where='.email == "x"'), output=print)


@pytest.mark.parametrize("mask", ["emial", "email,,", "n"])
def test_a_field_that_no_record_has_or_the_stamp_is_refused_before_anything_is_sent(tmp_path, mask):
    job = Job(path=users(tmp_path, REAL), mask=[mask], timestamp="n" if mask == "n" else None)
    with pytest.raises(JobError, match="--mask"):
        Replay(job, output=print).initialize()


@pytest.mark.parametrize(("stamp", "mask"), [("Date,Time", "date"), ("Date, Time", "Time"), ("a.ts", "*.ts")])
def test_no_part_of_the_stamp_can_be_masked(tmp_path, stamp, mask):
    with pytest.raises(JobError, match="stamp in the timing"):
        Replay(Job(path=users(tmp_path, REAL), mask=[mask], timestamp=stamp), output=print).initialize()


def test_a_misspelled_field_lets_no_value_out_of_a_search_an_export_or_an_inspection(command, tmp_path):
    job = Job(path=users(tmp_path, "ann@example.com"), mask=["emial"])
    with pytest.raises(JobError, match="emial"):
        next(find(job, text="n"))
    with pytest.raises(JobError, match="emial"):
        list(export(job, Query(text="n"), tmp_path / "found.jsonl"))
    assert not (tmp_path / "found.jsonl").exists()
    report = command("inspect", "a.jsonl", "--mask", "emial").stdout
    assert "ann@" not in report and "emial" in report and "email" in report


@pytest.mark.parametrize("request_", ["GET /u/al smith HTTP/1.1", r"GET /u/\"smith HTTP/1.1", "get /u/smith"])
def test_a_path_is_masked_however_its_request_is_written(tmp_path, request_):
    line = '192.0.2.1 - - [15/Jan/2026:09:30:00 +0000] "%s" 200 5'
    lines = [(line % one).encode() for one in ("GET /u/smith HTTP/1.1", request_)]
    got = sent(Job(path=write_lines(tmp_path / "a.log", lines), parse="clf", mask=["path"], interval="0"))
    assert list(map(len, got)) == list(map(len, lines)) and b"smith" not in b"".join(got)
    assert got[1].count(b"GET /") == lines[1].count(b"GET /")


@pytest.mark.parametrize("mask", ["user.0.name", "user.*.name", "user.0"])
def test_a_lone_xml_element_is_masked_as_the_first_of_several(tmp_path, mask):
    user = "<user><name>%s</name></user>"
    path = tmp_path / "a.xml"
    path.write_text(f"<all><row>{user % 'smith'}{user % 'jones'}</row><row>{user % 'smith'}</row></all>")
    got = sent(Job(path=str(path), select="row", mask=[mask], interval="0"))
    assert len(got) == 2 and b"smith" not in b"".join(got)
    assert (b"jones" in got[0]) == ("*" not in mask)


@pytest.mark.parametrize("last", ["", "-", "jones"])
def test_every_value_of_a_repeated_logfmt_key_is_masked(tmp_path, last):
    path = write_lines(tmp_path / "a.log", [f"user=smith user={last} n=1".encode()])
    [line] = sent(Job(path=path, parse="logfmt", mask=["user"], interval="0"))
    assert line.endswith(b" n=1") and b"smith" not in line and b"jones" not in line


def test_a_field_may_be_rare_or_marked_as_optional(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [b'{"pad":"%b"}' % (b"x" * 9000)] * 90 + [b'{"card":4111}'])
    assert sent(Job(path=path, mask=["card", "phone?"], interval="0"))[-1] != b'{"card":4111}'


@pytest.mark.parametrize(("mask", "code", "count"), [("email", 0, 2), ("emial", 2, 0)])
def test_a_pipe_is_held_until_the_field_is_seen(command, mask, code, count):
    lines = '{"pad":"%s"}\n{"email":"%s"}\n' % ("x" * 300_000, REAL)  # noqa: UP031
    done = command("play", "-", "--format", "jsonl", "--mask", mask, "--out", "-", input=lines)
    assert (done.returncode, len(done.stdout.splitlines())) == (code, count)
    assert "alice" not in done.stdout + done.stderr


def test_a_followed_file_is_masked_with_the_runs_key(tmp_path):
    got, job = [], Job(path=users(tmp_path, REAL), mask=["email"], interval="0")
    key = Secrets(mask_key="k")
    with Replay(replace(job, follow=True), secrets=key, output=lambda message: got.append(message.data)):
        wait_until(lambda: got)
    assert got == sent(job, secrets=key)


@pytest.mark.parametrize("key", [None, "my secret"])
def test_a_resumed_run_keeps_its_pseudonyms(tmp_path, key):
    checkpoint = tmp_path / "c.json"
    job = Job(path=users(tmp_path, REAL, REAL), mask=["email"], checkpoint=str(checkpoint), interval="1h")
    got = []
    with Replay(job, secrets=Secrets(mask_key=key), output=lambda message: got.append(message.data)):
        wait_until(lambda: got)
    assert "my secret" not in checkpoint.read_text()
    with pytest.raises(JobError, match="mask key"):
        play(job, secrets=Secrets(mask_key="another"), output=print)
    assert sent(job, secrets=Secrets(mask_key=key)) == got
    assert json.loads(checkpoint.read_text())["mask_key"] is None


def record(server, out, messages, **options):
    with Recorder(out, "users.>", connection=Job(server=server.url), **options) as recorder:
        client = server.subscribe("unused")
        for subject, headers, payload in messages:
            block = b"NATS/1.0\r\n%b\r\n" % headers
            sizes = len(block), len(block) + len(payload)
            client._socket.sendall(b"HPUB %b %d %d\r\n%b%b\r\n" % (subject, *sizes, block, payload))
        client.flush()
        return recorder.stop()


MESSAGES = [
    (
        b"users.alice.a%40b%2Ec",
        b"To: Alice <a@b.c>\r\nX-Token: s3cret\r\nK: v\r\n",
        b'{"name":"Alice","to":"a@b.c"}',
    ),
    (b"users.alice", b"K: v\r\n", b"Alice, in plain text"),
    (b"users.none", b"K: v\r\n", b""),
]


def test_record_and_play_mask_a_captures_subjects_and_headers_alike(server, tmp_path):
    key, mask = Secrets(mask_key="k"), ["name,to", "x-token"]
    outcome = record(server, tmp_path / "masked.jsonl", MESSAGES, mask=mask, secrets=key)
    assert (outcome.recorded, outcome.gaps, outcome.exit_code) == (2, 1, 1)
    record(server, tmp_path / "real.jsonl", MESSAGES)
    copy = {
        "out": str(tmp_path / "copy.jsonl"),
        "out_format": "capture",
        "dead_letters": str(tmp_path / "dead"),
    }
    assert play(Job(path=str(tmp_path / "real.jsonl"), mask=mask, **copy), secrets=key).failed == 1

    def messages(name):
        lines = map(json.loads, (tmp_path / name).read_text().splitlines())
        return [(line["subject"], line["headers"], line["text"]) for line in lines if "text" in line]

    assert messages("masked.jsonl") == messages("copy.jsonl")
    subject, headers, text = messages("masked.jsonl")[0]
    assert subject.split(".")[1] == json.loads(text)["name"].lower() and headers[2] == "K: v"
    written = "".join((tmp_path / name).read_text() for name in ("masked.jsonl", "copy.jsonl", "dead"))
    assert not any(real in written.lower() for real in ("alice", "a@b.c", "a%40b", "s3cret"))


def test_the_value_of_a_masked_header_is_also_masked_in_the_subject_and_other_headers(server, tmp_path):
    message = b"users.alice", b"User: Alice \r\nPath: /home/ALICE\r\nRole:\r\n", b"{}"
    assert record(server, tmp_path / "a.jsonl", [message], mask=["user,role"]).exit_code == 0
    [line] = [
        line for line in map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines()) if "text" in line
    ]
    name = line["subject"].removeprefix("users.").title()
    assert name != "Alice" and line["headers"] == [f"User: {name} ", f"Path: /home/{name.upper()}", "Role:"]


def test_a_recording_whose_field_never_comes_writes_no_message(server, tmp_path):
    outcome = record(server, tmp_path / "a.jsonl", MESSAGES[:1], mask=["nmae"])
    assert (outcome.exit_code, outcome.recorded) == (2, 0) and "nmae" in outcome.error
    assert "Alice" not in (tmp_path / "a.jsonl").read_text()


def test_a_parsed_line_is_masked_in_place_and_one_that_does_not_parse_loses_its_bytes(tmp_path):
    line = b'192.0.2.1 - alice [15/Jan/2026:09:30:00 +0000] "GET /u/smith HTTP/1.1" 200 5'
    path, dead = write_lines(tmp_path / "a.log", [line, b"alice smith"]), tmp_path / "dead"
    job = Job(path=path, parse="clf", mask=["user,path"], dead_letters=str(dead), interval="0")
    got = []
    assert play(job, output=lambda message: got.append(message.data)).failed == 1
    assert (len(got[0]), got[0][:12], got[0][-16:]) == (len(line), line[:12], line[-16:])
    everything = repr([got, dead.read_text(), detail(job, 1)])
    close_archive()
    assert "alice" not in everything and "smith" not in everything
