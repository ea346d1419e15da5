import json
import pickle
import re

import pytest

from replay_console.core import Job, play
from replay_console.core.errors import JobError
from replay_console.core.readers.decoders.choice import decoder_for
from tests.support.reading import assert_same_however_cut_or_resumed, read

CLF = '10.0.0.{n} - - [02/Mar/2026:10:00:0{n} +0000] "GET /p{n} HTTP/1.1" {status} 5 "-" "curl"'
LOG = [CLF.format(n=n, status=status).encode() for n, status in enumerate([200, 500, 404, 500])]
PROTO = """syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto";
message Order { int64 id = 1; string user_name = 2; repeated Item items = 3; map<string, uint64> counts = 4;
  google.protobuf.Timestamp at = 5; message Item { sint64 price = 1; } }"""
# id 2**60, user_name "al", one item that costs -1, and a field that the schema does not know
ORDER = b"\x08" + b"\x80" * 8 + b"\x10" + b"\x12\x02al" + b"\x1a\x02\x08\x01" + b"\x78\x07"


def fields_of(payload, **options):
    [fields], errors = pickle.loads(pickle.dumps(decoder_for(Job(**options)))).decode([payload])
    return errors.get(0) or json.loads(fields)


def changed(payload, change, **options):
    return decoder_for(Job(**options)).encode(
        payload, json.dumps(fields_of(payload, **options) | change).encode()
    )


@pytest.fixture
def codec(tmp_path):
    (tmp_path / "shop.proto").write_text(PROTO)
    return f"protobuf:{tmp_path / 'shop.proto'}:Order"


@pytest.fixture
def sent(tmp_path, server):
    def play_files(*contents, **options):
        for number, content in enumerate(contents):
            (tmp_path / f"in{number}").write_bytes(content)
        subscriber = server.subscribe(">")
        summary = play(Job(path=str(tmp_path / "in*"), server=server.url, interval="0", **options))
        subjects = [message.subject for message in subscriber.messages()]
        return list(zip(subjects, subscriber.payloads(), strict=True)), summary

    return play_files


@pytest.mark.parametrize(("parse", "line", "fields"), [
    ("clf", '::1 - al bo [t] "GET / HTTP/1.0" 304 -',
        {"host": "::1", "ident": "-", "user": "al bo", "time": "t", "method": "GET", "path": "/",
         "protocol": "HTTP/1.0", "status": 304}),
    ("clf", r'h - - [t] "\x16\"" 400 0 "r" "a \"b\"" 0.5',
        {"host": "h", "ident": "-", "user": "-", "time": "t", "request": r"\x16\"", "status": 400, "bytes": 0,
         "referer": "r", "agent": r"a \"b\"", "rest": "0.5"}),
    ("syslog", "Mar  2 10:00:00 box cron[1]: a: b",
        {"time": "Mar  2 10:00:00", "host": "box", "app": "cron", "pid": "1", "message": "a: b"}),
    ("syslog", "<13>2026-03-02T10:00:00+01:00 box last message repeated",
        {"priority": 13, "time": "2026-03-02T10:00:00+01:00", "host": "box",
         "message": "last message repeated"}),
    ("syslog", '<165>1 2026-03-02T10:00:00Z box app - ID7 [a b="]"][c] hi',
        {"priority": 165, "time": "2026-03-02T10:00:00Z", "host": "box", "app": "app", "msgid": "ID7",
         "data": '[a b="]"][c]', "message": "hi"}),
    ("logfmt", r'level=info msg="a \"b\"\n" empty= url=/a?b=c dry',
        {"level": "info", "msg": 'a "b"\n', "empty": "", "url": "/a?b=c", "dry": True}),
    ("cri", "2026-03-02T10:00:00.5Z stderr F  x",
        {"time": "2026-03-02T10:00:00.5Z", "stream": "stderr", "tag": "F", "message": " x"}),
    (r"\[(?P<level>\w+)\](?: (?P<code>\d+))?", "x [WARN] é", {"level": "WARN"}),
])  # fmt: skip
def test_a_line_has_fields_and_prose_has_none(parse, line, fields):
    assert fields_of(line.encode(), parse=parse) == fields
    assert "does not match --parse" in fields_of(b"Starting with port=80", parse=parse)


@pytest.mark.parametrize(("start", "fields"), [
    ("shop.example:443 10.1.2.3 - al", {"vhost": "shop.example:443", "host": "10.1.2.3", "user": "al"}),
    ("10.1.2.3:5000 - al bo", {"host": "10.1.2.3:5000", "user": "al bo"}),
    ("10.1.2.3, 10.4.5.6 - -", {"host": "10.1.2.3, 10.4.5.6", "user": "-"}),
    ("Mar  2 10:00:00 box nginx: 10.1.2.3 - -", None),
    ("2026-03-02T10:00:00Z stdout F 10.1.2.3 - -", None),
])  # fmt: skip
def test_words_before_an_access_line_do_not_shift_its_fields(start, fields):
    found = fields_of(f'{start} [t] "-" 400'.encode(), parse="clf")
    rest = {"ident": "-", "time": "t", "request": "-", "status": 400}
    assert found == (fields | rest if fields else "the line does not match --parse clf")


def test_logfmt_reads_the_escapes_of_go_and_spells_false_as_go_does():
    line = rb'a="\x1b[0m \"b\"\n\\x41" path="C:\new\dir" dry'
    assert fields_of(line, parse="logfmt") == {"a": '\x1b[0m "b"\n\\x41', "path": r"C:\new\dir", "dry": True}
    assert changed(line, {"dry": False}, parse="logfmt") == line + b"=false"


def test_a_changed_field_changes_no_other_byte_of_the_line():
    line = LOG[0].replace(b"curl", b"caf\xe9")
    expected = line.replace(b"10.0.0.0", b"x").replace(b" 200 ", b" 503 ")
    assert changed(line, {"host": "x", "status": 503}, parse="clf") == expected
    assert (
        changed(b'a=1  b="x" a=1 c=2', {"a": "p q", "b": "y"}, parse="logfmt")
        == b'a="p q"  b="y" a="p q" c=2'
    )
    with pytest.raises(ValueError, match="no place"):
        changed(line, {"new": 1}, parse="clf")


@pytest.mark.parametrize(
    "options",
    [{"parse": "nginx"}, {"parse": "(?P<a>"}, {"codec": "bson"}, {"codec": "protobuf:none.proto:A"}],
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(JobError) as caught:
        decoder_for(Job(**options))
    assert [caught.value.field] == list(options)


def test_lines_are_chosen_ordered_and_routed_by_field_and_go_out_as_they_are(sent):
    options = {"where": ".status >= 404", "subject": "web.{status}", "timestamp": "time", "sort": True}
    messages, summary = sent(b"\n".join([*LOG[::-1], b"oops"]), parse="clf", **options)
    assert messages == [("web.500", LOG[1]), ("web.404", LOG[2]), ("web.500", LOG[3])]
    assert (summary.failed, summary.exit_code) == (1, 1)


def test_a_mapped_line_goes_out_as_json(sent):
    assert sent(LOG[1], parse="clf", map="{status, path}")[0][0][1] == b'{"status":500,"path":"/p1"}'


@pytest.mark.parametrize("stamp", [{"timestamp": "time"}, {"timestamp_pattern": r"\[(.+?)\]"}])
def test_retime_rewrites_the_stamp_in_the_line(sent, stamp):
    [(_, line)], _ = sent(LOG[0], parse="clf", retime=True, **stamp)
    assert line != LOG[0] and re.sub(rb"\[.+\]", b"", line) == re.sub(rb"\[.+\]", b"", LOG[0])


def test_the_other_commands_see_the_fields(tmp_path, command):
    (tmp_path / "a.log").write_bytes(b"\n".join(LOG))
    (tmp_path / "b.log").write_bytes(b"\n".join(LOG).replace(b"curl", b"wget"))
    report = json.loads(command("inspect", "a.log", "--parse", "clf", "--json").stdout)
    assert (report["fields"]["status"], report["timestamp_fields"]) == ({"integer": 4}, ["time"])
    assert command("find", "a.log", "--parse", "clf", "--where", ".status == 500", "--count").stdout == "2\n"
    found = command("find", "a.log", "--parse", "clf", "--text", "/p2", "--json").stdout
    assert json.loads(found)["fields"]["status"] == 404
    assert command("diff", "a.log", "b.log", "--parse", "clf").returncode == 1
    assert command("diff", "a.log", "b.log", "--parse", "clf", "--ignore", "agent").returncode == 0


@pytest.mark.parametrize("size", [1, 50, 1000])
def test_the_parts_of_a_container_line_are_joined_by_stream(size):
    lines = [b"stdout P a ", b"stderr F b", b"stdout P c", b"stdout F d", b"stdout F e P", b"stderr P f"]
    data = b"".join(b"2026-03-02T10:00:0%dZ %b\n" % each for each in enumerate(lines))
    joined = [line[18:] for line in read(data, "text", size, parse="cri")]
    assert joined == [b"1Z stderr F b", b"0Z stdout F a cd", b"4Z stdout F e P", b"5Z stderr P f"]
    assert_same_however_cut_or_resumed(data, "text", size, parse="cri")


def test_a_container_entry_in_parts_does_not_swallow_the_next_entry():
    lines = [b"2026-03-02T10:00:00Z stdout " + line for line in (b"P INFO a", b"F b", b"F INFO c")]
    entries = read(b"\n".join(lines), "text", 1000, parse="cri", record_start="INFO")
    assert list(entries) == [b"\n".join(lines[:2]), lines[2]]


def test_msgpack_keeps_the_bytes_and_types_of_what_is_not_changed():
    stamp = b"\xd7\xff" + (123456789 << 34 | 1700000000).to_bytes(8)
    payload = b"\x84\xa1n\xcd\x00\x01\x07\xc4\x01\xff\xa1t" + stamp + b"\xa1l\x92\xca\x3f\x80\0\0\xa1x"
    assert fields_of(payload, codec="msgpack")["7"] == "/w=="
    expected = payload.replace(b"\xc4\x01\xff", b"\xc4\x01\x00").replace(b"\xa1x", b"\xa1y")
    assert changed(payload, {"7": "AA==", "l": [1.0, "y"]}, codec="msgpack") == expected


def test_msgpack_payloads_go_out_as_they_are_unless_mapped(sent):
    payloads = [b"\x81\xa1n\xcc\x01", b"\x81\xa1n\x02", b"\xc1"]
    messages, summary = sent(*payloads, codec="msgpack", subject="n.{n}")
    assert (messages, summary.failed) == ([("n.1", payloads[0]), ("n.2", payloads[1])], 1)
    messages, _ = sent(*payloads, codec="msgpack", map="if .n == 1 then .n = 5 else tojson end")
    assert [payload for _, payload in messages] == [b"\x81\xa1n\x05", b'{"n":2}']


def test_binary_payloads_are_written_to_a_table_by_their_fields(tmp_path):
    (tmp_path / "in").write_bytes(b"\x81\xa1n\x02")
    for name, expected in {"a.csv": "n\n2\n", "a.jsonl": '{"n":2}\n'}.items():
        play(Job(path=str(tmp_path / "in"), codec="msgpack", out=str(tmp_path / name)))
        assert (tmp_path / name).read_text() == expected


def test_protobuf_has_exact_numbers_and_keeps_unknown_fields(codec):
    assert fields_of(ORDER, codec=codec) == {
        "id": 2**60,
        "user_name": "al",
        "items": [{"price": -1}],
        "counts": {},
    }
    assert changed(ORDER, {"user_name": "bo"}, codec=codec) == ORDER.replace(b"al", b"bo")
    assert "not a protobuf Order" in fields_of(b"\xff", codec=codec)
    with pytest.raises(ValueError, match="does not fit"):
        changed(ORDER, {"id": "secret"}, codec=codec)
    with pytest.raises(JobError, match=r"shop\.Order, shop\.Order\.Item"):
        decoder_for(Job(codec=f"{codec}s"))


def test_an_any_has_numbers_too_and_an_unknown_one_is_named_as_the_cause(tmp_path):
    (tmp_path / "a.proto").write_text("""syntax = "proto3"; import "google/protobuf/any.proto";
        message A { google.protobuf.Any held = 1; } message B { int64 id = 1; }""")
    codec, payload = f"protobuf:{tmp_path / 'a.proto'}:A", b"\x0a\x09\x0a\x03x/B\x12\x02\x08\x07"
    assert fields_of(payload, codec=codec) == {"held": {"@type": "x/B", "id": 7}}
    assert changed(payload, {"held": {"@type": "x/B", "id": 8}}, codec=codec) == payload[:-1] + b"\x08"
    assert "an Any whose type" in fields_of(payload.replace(b"B", b"C"), codec=codec)


def test_protobuf_is_routed_by_a_descriptor_set(tmp_path, codec, sent):
    from replay_console.core.readers.decoders.protobuf import _descriptor_set

    (tmp_path / "shop.pb").write_bytes(_descriptor_set(str(tmp_path / "shop.proto"), 0))
    options = {"codec": f"protobuf:{tmp_path / 'shop.pb'}:shop.Order", "subject": "by.{user_name}"}
    assert sent(ORDER, b"", where=".id > 5", **options)[0] == [("by.al", ORDER)]


def test_a_masked_field_is_replaced_in_the_record_itself(sent, codec):
    [(_, line)], _ = sent(LOG[1], parse="clf", mask=["host"])
    assert line != LOG[1] and line.split(b" ", 1)[1] == LOG[1].split(b" ", 1)[1]
    [(_, order)], _ = sent(ORDER.replace(b"\x02al", b"\x06alexis"), codec=codec, mask=["user_name"])
    assert b"alexis" not in order and fields_of(order, codec=codec)["id"] == 2**60
