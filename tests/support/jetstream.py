"""What the tests of the JetStream output share."""

import pytest

from replay_console.core import Job
from tests.support.streams import stream_info


def job_for(path, server, **options):
    return Job(path=str(path), server=server.url, jetstream=True, **{"interval": "0", **options})


def skip_without_batches(server):
    if not stream_info(server)["config"].get("allow_batched"):
        pytest.skip("needs server 2.14")


def said(events, text):
    return any(text in str(event) for event in events)
