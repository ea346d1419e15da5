from replay_console.core import Job, play

CAPTURE = (
    '{"format":"replay-console-capture","version":1}\n'
    '{"time":5,"subject":"a.b","headers":["B: 1","B: 2"],"text":"{ }"}\n'
    '{"time":7,"subject":"a.c","base64":"/w0K"}\n'
)


def converted(tmp_path, name, content, **options):
    (tmp_path / name).write_text(content)
    summary = play(Job(path=str(tmp_path / name), out=str(tmp_path / "out"), out_format="capture", **options))
    return (tmp_path / "out").read_text(), summary


def test_a_capture_is_copied_exactly(tmp_path):
    assert converted(tmp_path, "in", CAPTURE, interval="0")[0] == CAPTURE


def test_other_records_get_the_default_subject_and_their_stamps(tmp_path):
    content = '{"t":"1969-01-01T00:00:00Z"}\n{"t":"1970-01-01T00:00:02Z"}\n'
    written, summary = converted(tmp_path, "in.jsonl", content, timestamp="t", interval="0")
    assert written.splitlines()[1:] == [
        '{"time":2000000000,"subject":"events.replay","text":"{\\"t\\":\\"1970-01-01T00:00:02Z\\"}"}'
    ]
    assert summary.failed == 1


def test_records_with_no_time_play_back(tmp_path):
    converted(tmp_path, "in.txt", "one\ntwo\n")
    messages = []
    play(Job(path=str(tmp_path / "out")), output=messages.append)
    assert [message.data for message in messages] == [b"one", b"two"]
