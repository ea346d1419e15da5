import gzip
import json

import pytest

from replay_console.core.errors import JobError
from replay_console.core.job.addax import from_addax, is_addax
from replay_console.core.job.files import load_job, save_job
from replay_console.core.readers.table.reader import CsvReader
from tests.support.cutting import read

TYPED = [
    {"index": 0, "type": "Long"},
    {"index": "1", "type": "boolean"},
    {"index": 2, "type": "date", "format": "yyyy.MM.dd"},
    {"index": 3, "type": "double"},
    {"value": 7, "type": "long"},
]
ROWS = "1,TRUE,2026.03.04,1.10\n3.9,true,2026.03.04,1\n2,false\n3,false,\\N,.5,unread\n"


def document(writer=None, setting=None, **parameter):
    reader = {"name": "txtfilereader", "parameter": {"path": "data", "column": ["*"], **parameter}}
    writer = writer or {"name": "streamwriter", "parameter": {"print": True}}
    return {"job": {"setting": setting or {}, "content": [{"reader": reader, "writer": writer}]}}


def rows(text, **parameter):
    return read(CsvReader, text, job=from_addax(document(**parameter)))


@pytest.fixture
def saved(tmp_path):
    def save(data=ROWS, **parts):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data" / "part").write_bytes(data.encode() if isinstance(data, str) else data)
        (tmp_path / "addax.json").write_text(json.dumps(document(**parts)))
        return tmp_path / "addax.json"

    return save


def test_only_a_document_with_a_job_is_addax():
    assert [is_addax(one) for one in (document(), {"path": "job"}, [])] == [True, False, False]


def test_settings_become_our_options():
    setting = {"speed": {"channel": "3", "bytes": -1}, "errorLimit": {"record": 0, "percentage": 0.02}}
    addax = document(setting=setting, compress="GZ", encoding="GBK", skipHeader="true")
    [addax["job"]["content"]] = addax["job"]["content"]
    job = from_addax(addax)
    assert (job.workers, job.max_errors, job.max_error_share) == (3, 0, 0.02)
    assert (job.addax.compress, job.encoding, job.no_header) == ("gzip", "GBK", False)


@pytest.mark.parametrize("column", [["*"], TYPED])
def test_it_survives_our_job_file(saved, tmp_path, column):
    job = load_job(saved(column=column))
    save_job(job, tmp_path / "ours.json")
    assert load_job(tmp_path / "ours.json") == job
    assert job.addax is not None


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ({"column": [{"type": "long"}]}, "needs an index"),
        ({"column": [{"index": 0, "value": "x"}]}, "both"),
        ({"column": [{"index": -1}]}, r"reader.parameter.column\[0\].index"),
        ({"column": [{"index": 0, "type": "blob"}]}, "blob"),
        ({"column": ["*", {"index": 0}]}, "alone"),
        ({"compress": "lzo"}, "lzo"),
        ({"path": None}, "path"),
    ],
)
def test_a_wrong_job_says_where(parameter, message):
    with pytest.raises(JobError, match=message):
        from_addax(document(**parameter))


def test_another_reader_is_refused():
    with pytest.raises(JobError, match="mysqlreader"):
        from_addax({"job": {"content": {"reader": {"name": "mysqlreader"}}}})


def test_nothing_is_guessed():
    assert rows("Title\na;b\n\n,\n1,2,3\n").values == [["Title"], ["a;b"], ["", ""], ["1", "2", "3"]]
    assert rows("a,b\n1\n1,2,3\n", skipHeader=True).values == [
        {"a": "1"},
        {"a": "1", "b": "2", "column_3": "3"},
    ]
    assert len(rows('x,\nx,"1,5"\n', column=[{"index": 1, "type": "double"}]).failures) == 2


def test_a_line_break_as_delimiter_gives_the_whole_line():
    assert rows('a,"b\r\n\r\n"c\r\n', fieldDelimiter="\n").values == [['a,"b'], ['"c']]


def test_columns_are_found_by_name_in_any_case():
    column = [{"name": "PRICE", "type": "double"}, {"index": 0}, {"value": "eu"}]
    outcome = rows("id,Price\n1,-\n", column=column, nullFormat="-")
    assert outcome.values == [{"Price": None, "id": "1", "column_3": "eu"}]


def test_it_prints_as_streamwriter_does(saved, command):
    result = command("play", "--job", saved(gzip.compress(ROWS.encode()), column=TYPED, compress="gzip"))
    assert result.stdout == "1\ttrue\t2026-03-04 00:00:00\t1.10\t7\n3\tfalse\tNULL\t0.5\t7\n"
    assert "'3.9' is not a whole number" in result.stderr and "has 2 cells" in result.stderr


def test_a_subject_sends_it_to_nats_instead(saved, command, server):
    subscriber = server.subscribe()
    result = command("play", "--job", saved(column=TYPED), "--subject", "events.a", "--server", server.url)
    assert subscriber.payloads() == [b'[1,true,"2026-03-04T00:00:00Z",1.10,7]', b"[3,false,null,0.5,7]"]
    assert result.stdout == ""


def test_printing_can_be_off(saved, command):
    result = command("play", "--job", saved(writer={"name": "streamwriter", "parameter": {"print": False}}))
    assert (result.returncode, result.stdout) == (0, "")


def test_another_writer_needs_a_destination(saved, command):
    job = saved(writer={"name": "mysqlwriter"})
    refused = command("play", "--job", job)
    assert (refused.returncode, "--subject" in refused.stderr) == (2, True)
    assert len(command("play", "--job", job, "--out", "-").stdout.splitlines()) == 4
