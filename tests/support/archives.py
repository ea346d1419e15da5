"""Small archives for tests."""

import json
import os
from contextlib import closing

from replay_console.core.events import FileReport
from replay_console.core.sources.choice import open_source
from replay_console.core.timeline.timeline import Timeline


def records(count, start=0):
    return [b'{"n":%d}' % n for n in range(start, start + count)]


def timed(*seconds):
    """Records whose `t` is so many seconds into one day."""
    return [json.dumps({"n": n, "t": 1_700_000_000 + second}).encode() for n, second in enumerate(seconds)]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return str(path)


def numbers(payloads):
    return [json.loads(payload)["n"] for payload in payloads]


def played(job):
    """The payloads of the job's records, and the message of each file that failed."""
    with closing(Timeline(open_source(job))) as timeline:
        return outcome_of(timeline.batches())


def outcome_of(batches):
    payloads, errors = [], []
    for batch in batches:
        payloads += batch.payloads
        failed = [report for report in batch.reports if isinstance(report, FileReport) and report.error]
        errors += [f"{os.path.basename(report.file)}: {report.error}" for report in failed]
    return payloads, errors
