import pytest

from replay_console.core import JobError, play


@pytest.mark.parametrize(
    ("options", "field", "message"),
    [
        ({"wait_for": ["pricer"]}, "wait_for", "STREAM/CONSUMER"),
        ({"max_lag": 5}, "max_lag", "needs --wait-for"),
        ({"capture": ["a..b"]}, "capture", "not a subject"),
        ({"capture_to": "got.jsonl"}, "capture_to", "needs --capture or --request"),
        ({"capture": ["a"], "capture_to": "-", "summary": "-"}, "capture_to", "something else"),
        ({"key": "id"}, "key", "needs --capture or --request"),
        ({"capture": ["a"], "key": "id="}, "key", "write it like"),
        ({"capture": ["a"], "key": "idd"}, "key", "no message has that field"),
        ({"request": True, "jetstream": True}, "request", "without JetStream"),
        ({"request": True, "reply_timeout": "0"}, "reply_timeout", "more than 0"),
        ({"timeout": "5"}, "timeout", "not a duration"),
        ({"require": [".failed =="]}, "require", "not valid jq"),
        ({"require": [".latncy.p99 < 1"]}, "require", "the summary has no 'latncy'"),
        ({"capture": ["a"], "out": "-", "server": None, "subject": None}, "capture", "an output to NATS"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_sent(server, job, options, field, message):
    heard = server.subscribe()
    with pytest.raises(JobError, match=message) as refusal:
        play(job(**options))
    assert (refusal.value.field, heard.payloads()) == (field, [])
