import json
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_console.core import Job, play
from replay_console.core.batch import Batch, Origin
from replay_console.core.cursor import Position
from replay_console.core.errors import JobError
from replay_console.core.job.model import OutputSpec
from replay_console.core.job.ports import Ports
from replay_console.core.routing.route import Route
from tests.support.archives import records, write_lines
from tests.support.captures import write_capture
from tests.support.nats import wait_until


def routed(values, subjects=None, headers=None, remap=(), name="logs/app.v2.jsonl.1.gz", **spec):
    origin = Origin(file=0, name=name, key=name, format="jsonl", position=Position())
    rows = range(len(values))
    payloads = [json.dumps(value).encode() for value in values]
    batch = Batch(payloads, [origin] * len(rows), rows, rows, rows, subjects=subjects, headers=headers)
    return Route(OutputSpec(**spec), Job(remap=list(remap))).prepare(batch)


def test_values_stay_data_on_the_wire(server, tmp_path):
    names = ["San Jose", "St. Paul", "*", ">", "", "a\r\nX: y", 9007199254740993]
    path = write_lines(
        tmp_path / "a.jsonl", [json.dumps({"name": name}).encode() for name in names] + [b"{}"]
    )
    subscriber = server.subscribe("city.*")
    summary = play(
        Job(path=path, server=server.url, interval="0", subject="city.{name}", header=["N={name}"])
    )
    messages = subscriber.messages(7)
    tokens = ["San%20Jose", "St%2E%20Paul", "%2A", "%3E", "%", "a%0D%0AX:%20y", "9007199254740993"]
    assert [message.subject for message in messages] == [f"city.{token}" for token in tokens]
    assert messages[5].headers == [("N", "a%0D%0AX: y")]
    assert (summary.success, summary.failed) == (7, 1)


@given(st.lists(st.text("a-%20. $\n>*é\u2028", max_size=4) | st.text(max_size=3), min_size=1, max_size=4))
def test_escaping_can_be_undone(texts):
    batch = routed([{"v": text} for text in texts], subject="s.{v}", header=["H={v}"])
    tokens = [subject.decode().split(".") for subject in batch.subjects]
    assert ["" if token == "%" else unquote(token) for _, token in tokens] == texts
    assert [unquote(lines.decode()[3:].strip()) for lines in batch.headers] == texts


def test_neighbours_in_one_token_stay_apart():
    batch = routed([{"a": "x-y", "b": "z"}, {"a": "x", "b": "y-z"}], subject="s.{a}-{b}")
    assert batch.subjects == [b"s.x%2Dy-z", b"s.x-y-z"]


def test_defaults_and_file_placeholders():
    batch = routed([{"u": {"id": 1}}, {"u": None}], subject="{@dir}.{@stem}.{@n}.{u.id|none}")
    assert batch.subjects == [b"logs.app%2Ev2.1.1", b"logs.app%2Ev2.2.none"]


@pytest.mark.parametrize("subject", ["", "a..b", "a.", "a b", "a.*", "a.>", "a.{", "a.{}", "a\r\nPING"])
def test_a_bad_subject_is_a_job_error(subject):
    with pytest.raises(JobError):
        routed([], subject=subject)


def test_captured_subjects_are_remapped_and_checked():
    subjects = [b"orders.eu.new", b"a.1.2", b"other", b"bad subject", b"$JS.API.INFO"]
    batch = routed([1] * 5, subjects, remap=["orders.>=staging.orders.>", "a.*.*=b.*.x.*", ">=>"])
    assert batch.subjects == [b"staging.orders.eu.new", b"b.1.x.2", b"other"]
    assert [failure.number for failure in batch.failures] == [3, 4]


def test_a_subject_that_no_rule_matches_never_reaches_its_live_subject(server, tmp_path):
    path = write_capture(tmp_path / "c.jsonl", [("orders.new", "1", []), ("payments.new", "2", [])])
    subscriber, events = server.subscribe(">"), []
    summary = play(Job(path=path, server=server.url, remap=["orders.>=test.>"]), on_event=events.append)
    assert [message.subject for message in subscriber.messages(1)] == ["test.new"]
    assert (summary.success, summary.failed, summary.exit_code) == (1, 1, 1)
    assert any("no --remap rule matches 'payments.new'" in str(event) for event in events)


def test_each_output_has_its_own_where_and_map(server, tmp_path):
    outputs = [
        OutputSpec(name="odd", subject="events.odd", where=".n % 2 == 1"),
        OutputSpec(name="twice", type="jetstream", create_stream="S", subject="events.n.{n}", map="., ."),
    ]
    subscriber, path = server.subscribe(), write_lines(tmp_path / "a.jsonl", records(2))
    summary = play(Job(path=path, server=server.url, interval="0", ports=Ports(outputs)))
    subjects = sorted(message.subject for message in subscriber.messages(5))
    assert subjects == ["events.n.0"] * 2 + ["events.n.1"] * 2 + ["events.odd"]
    assert {name: counts.success for name, counts in summary.outputs.items()} == {"odd": 1, "twice": 4}


def test_a_capture_with_ids_played_twice_is_stored_twice(server, command, tmp_path):
    recorder = command(
        "record", "events.>", "--out", "c.jsonl", "--limit", 1, "--server", server.url, wait=False
    )
    job = Job(path=write_lines(tmp_path / "a.jsonl", records(1)), server=server.url, header=["Nats-Msg-Id=7"])
    wait_until(lambda: play(job) and recorder.poll() is not None)
    assert recorder.returncode == 0, recorder.communicate()
    subscriber = server.subscribe()
    again = Job(path=str(tmp_path / "c.jsonl"), server=server.url, create_stream="S")
    assert [play(again).success, play(again).success] == [1, 1]
    headers = [dict(message.headers) for message in subscriber.messages(2)]
    assert [one["Original-Msg-Id"] for one in headers] == ["7", "7"]
    answers = server.subscribe("answer")
    answers.publish("$JS.API.STREAM.INFO.S", reply="answer")
    assert json.loads(answers.payloads(1)[0])["state"]["messages"] == 2


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    "option", ["--subject=events.{@stme}", "--header=From={@stme}", "--out={@stme}.json"]
)
def test_an_unknown_built_in_name_is_exit_2(server, command, tmp_path, option, piped):
    subscriber, path = server.subscribe(), write_lines(tmp_path / "a.jsonl", records(2))
    done = command("play", "-" if piped else path, "--server", server.url, option, input='{"n":1}\n')
    assert (done.returncode, subscriber.payloads()) == (2, [])
    assert "{@stme} is not one of {@stem}" in done.stderr


def test_a_field_may_begin_with_an_at_sign(server, tmp_path):
    subscriber, path = server.subscribe(), write_lines(tmp_path / "a.jsonl", [b'{"a":1}', b'{"@id":7}'])
    play(Job(path=path, server=server.url, subject="events.{@id}.{@no|x}", header=["Text={{@text}}"]))
    play(Job(path=path, server=server.url, subject="events.{@made}", map='{"@made": 1}', limit=1))
    assert [one.subject for one in subscriber.messages(2)] == ["events.7.x", "events.1"]
