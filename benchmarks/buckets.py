"""A gzip object in a bucket on loopback, beside the same file on disk."""

import os
from statistics import median
from unittest.mock import patch

from benchmarks.inputs import Inputs
from benchmarks.rig import WINDOW_QUESTIONS, Rig
from tests.support.buckets import BucketServer


def bucket(rig: Rig, inputs: Inputs, interface: str) -> str:
    path, server = inputs.get("small.jsonl.gz"), BucketServer(rig.folder)
    try:
        with path.open("rb") as content:
            server.put(path.name, content)
        with patch.dict(os.environ, server.whole_environment(), clear=True):
            jobs = [{"path": place, "interval": "0"} for place in (f"s3://archive/{path.name}", path)]
            remote, local = zip(
                *([rig.run(rig.line(interface, job)) for job in jobs] for _ in range(3)), strict=True
            )
    finally:
        server.kill()
    counts = [run.received for run in remote + local]
    assert max(counts) - min(counts) <= WINDOW_QUESTIONS * (interface == "window"), counts
    seconds, on_disk = (median(run.seconds for run in runs) for runs in (remote, local))
    cpu, cpu_on_disk = (median(run.cpu_seconds for run in runs) for runs in (remote, local))
    return (
        f"{remote[0].received / seconds:,.0f} messages/s, {on_disk / seconds:.0%} of the file on disk "
        f"({cpu_on_disk / cpu:.0%} by CPU time), {max(run.megabytes for run in remote):.0f} MB"
    )


MEASURES = {"bucket": bucket}
