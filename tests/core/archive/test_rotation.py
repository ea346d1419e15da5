import gzip
import os
import shutil

import pytest

from replay_console.core import Job
from replay_console.core.archive.rotation import oldest_first
from tests.support.archives import played

HOUR = 3600 * 10**9


@pytest.mark.parametrize(
    ("natural", "expected"),
    [
        ("app.log app.log.1 app.log.2.gz app.log.10.gz", "app.log.10.gz app.log.2.gz app.log.1 app.log"),
        ("syslog syslog.0 syslog.1", "syslog.1 syslog.0 syslog"),
        ("error_log.1 error_log.2", "error_log.2 error_log.1"),
        ("a.jsonl a.jsonl.1 b.jsonl b.jsonl.1 c.txt", "a.jsonl.1 a.jsonl b.jsonl.1 b.jsonl c.txt"),
        ("a.log a.log-20260101.gz a.log-20260102", "a.log-20260101.gz a.log-20260102 a.log"),
        ("a.log a.log.2026-01-01 a.log.2026-01-02", "a.log.2026-01-01 a.log.2026-01-02 a.log"),
        ("a.1.log a.2.log a.log", "a.2.log a.1.log a.log"),
        ("part.1 part.2 part.10", None),
        ("rows.csv.1 rows.csv.2", None),
        ("big.log.001 big.log.002", None),
        ("a.1.log a.2.log", None),
        ("rows.1.csv rows.2.csv rows.csv", None),
        ("host-1.log host-2.log host.log", None),
        ("one/a.log two/a.log.1", None),
    ],
)
def test_rotated_logs_come_oldest_first_and_pieces_keep_their_order(natural, expected):
    assert oldest_first(natural.split(), lambda name: (name, 0)) == (expected or natural).split()


def test_times_tell_of_a_logger_that_counts_upward():
    times = {"a.1.log": HOUR, "a.2.log": 2 * HOUR, "a.log": 3 * HOUR}
    assert oldest_first(list(times), lambda name: (name, times[name])) == list(times)


def test_a_glob_a_folder_a_shells_list_and_a_zip_file_agree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("logs")
    names = ["logs/app.log.10.gz", "logs/app.log.2.gz", "logs/app.log.1", "logs/app.log"]
    for day, name in enumerate(names):
        with (gzip.open if name.endswith("gz") else open)(name, "wb") as file:
            file.write(b"%d\n" % day)
    for path in ("logs/app.log*", "logs", sorted(names), shutil.make_archive("all", "zip", "logs")):
        assert played(Job(path=path)) == ([b"0", b"1", b"2", b"3"], [])
    assert played(Job(path=[names[2], names[3], names[0]]))[0] == [b"2", b"3", b"0"]
