import gzip
import json
import random
from contextlib import closing

import pytest

from replay_console.core import Job, close_archive
from replay_console.core.run.plan import Plan


@pytest.fixture(autouse=True)
def _no_archive_stays_open():
    yield
    close_archive()


def events(count, first=0, step=10):
    rng = random.Random(first)
    for n in range(count):
        status = 500 if rng.random() < 0.002 else 200
        yield {"t": 1_768_435_200_000 + first + n * step, "status": status, "pad": rng.randbytes(60).hex()}


def lines(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def _one_file(name, spell, **options):
    def make(folder):
        (folder / name).write_bytes(spell(list(events(12_000))))
        return Job(path=str(folder / name), **options)

    return make


def _several_files(distance, **options):
    def make(folder):
        for host in range(4):
            (folder / f"host{3 - host}.jsonl").write_bytes(lines(events(3000, host * distance)))
        return Job(path=str(folder / "host*.jsonl"), timestamp="t", **options)

    return make


def _untidy(records):
    odd = [b"\n", b" \t\n", b'{"status": 500\n', b' {"status": 500}\r\n', b'{"status": 200}\n']
    return b"".join(lines([one]) + (odd[n % 5] if n % 2001 == 7 else b"") for n, one in enumerate(records))


def _table(records):
    return b"t,status,pad\n" + "".join("{t},{status},{pad}\n".format(**one) for one in records).encode()


def _document(records):
    element = "<e><t>{t}</t><status>{status}</status><pad>{pad}</pad></e>"
    return f"<all>{''.join(element.format(**one) for one in records)}</all>".encode()


ARCHIVES = {
    "lines": _one_file("a.jsonl", lines),
    "timed": _one_file("a.jsonl", lines, timestamp="t"),
    "crlf": _one_file("a.jsonl", lambda records: lines(records).replace(b"\n", b"\r\n")),
    "untidy": _one_file("a.jsonl", _untidy),
    "untidy and timed": _one_file("a.jsonl", _untidy, timestamp="t"),
    "text": _one_file("a.txt", _untidy, format="text"),
    "gzip": _one_file("a.jsonl.gz", lambda records: gzip.compress(lines(records), 1), timestamp="t"),
    "array": _one_file("a.json", lambda records: json.dumps(records, indent=1).encode()),
    "csv": _one_file("a.csv", _table),
    "xml": _one_file("a.xml", _document, select="e"),
    "merged": _several_files(3),
    "one after another": _several_files(100_000),
    "each starts as the last ends": _several_files(29_990),
    "each ends as the last starts": _several_files(-29_990),
    "sorted": _several_files(3, sort=True),
}


@pytest.fixture(params=ARCHIVES)
def archive(request, tmp_path):
    """A job, and the number from 1, file, line, time and bytes of each record as a run reads it."""
    job, read = ARCHIVES[request.param](tmp_path), []
    with closing(Plan(job)) as plan:
        for batch in plan.batches():
            read += [(one.number + 1, one.file, one.line, one.time, one.data) for one in batch.failures]
            read += [
                (batch.number(row) + 1, batch.origins[row].name, batch.lines[row], batch.time(row), payload)
                for row, payload in enumerate(batch.payloads)
            ]
    return job, sorted(read)
