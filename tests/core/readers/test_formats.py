import json
from base64 import b64encode
from io import BytesIO

import pytest

from replay_console.core.archive.stream import Stream
from replay_console.core.job.model import Job
from replay_console.core.readers.formats import Formats
from tests.support.reading import read


@pytest.mark.parametrize(
    ("name", "head", "format"),
    [
        ("a.CSV.1.gz", b"a,b\n", "csv"),
        ("app.log-20260101", b"started\n", "text"),
        ("app.log.2", b'{"a":1}\n', "jsonl"),
        ("unknown", b"1\n", "jsonl"),
        ("a.jsonl", b'{"file":"f","line":1,"error":"e","format":"text","text":""}\n', "dead-letters"),
    ],
)
def test_the_name_and_first_bytes_tell_the_format(name, head, format):
    assert Formats(Job()).format_of(Stream(BytesIO(head), name)) == format


@pytest.mark.parametrize(("head", "format"), [(b"a;b\n1;2\n", "csv"), (b"<a>", "xml"), (b"[\n{", "json")])
def test_advice_names_the_format_to_try(head, format):
    assert Formats(Job()).advice("jsonl", head).endswith(f"--format {format}")


@pytest.mark.parametrize("size", [3, 30_000])
def test_a_dump_is_known_by_its_set_of_keys(size):
    def format_of(message):
        return Formats(Job()).format_of(Stream(BytesIO(json.dumps(message).encode()), "1.json"))

    dumped = {
        "Data": b64encode(b"x" * size).decode(),
        "Sub": None,
        "Header": None,
        "Reply": "",
        "Subject": "a",
    }
    assert format_of(dumped) == "capture"
    assert read(json.dumps(dumped).encode(), "capture") == [b"x" * size]
    assert format_of({**dumped, "Sender": "me"}) == format_of({"Subject": "a", "Data": "b"}) == "json"
