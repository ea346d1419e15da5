from io import BytesIO

import pytest

from replay_console.core.archive.stream import Stream
from replay_console.core.job.model import Job
from replay_console.core.readers.formats import Formats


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
