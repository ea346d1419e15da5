"""Records into a capture, and reads it back."""

import json

from xopen import xopen

from replay_console.core import Job
from replay_console.core.recording.recorder import Recorder
from tests.support.nats import wait_until
from tests.support.streams import create_stream, stream_size


def recorder(out, server, subject=None, **options):
    return Recorder(out, subject, connection=Job(server=server.url), **options)


def lines(path):
    with xopen(path, "rb", threads=0) as file:
        return list(map(json.loads, file))


def texts(path):
    return [line["text"] for line in lines(path) if "text" in line]


def publish(server, payloads, subject="events.a"):
    client = server.subscribe("unused")
    for payload in payloads:
        client.publish(subject, str(payload).encode())
    client.flush()


def fill_stream(server, count, **config):
    create_stream(server, **config)
    publish(server, range(count))
    wait_until(lambda: stream_size(server) == count)
