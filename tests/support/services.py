"""Small services for a run to observe. They share no code with the product."""

import json

from tests.support.streams import api


class _Handled(list):
    def __init__(self, handle):
        self._handle = handle

    def append(self, message):
        super().append(message)
        self._handle(message)


def serve(server, subject, handle):
    """Calls `handle(client, message)` for each message, in order, on the client's thread."""
    client = server.subscribe(subject)
    client.arrived = _Handled(lambda message: handle(client, message))
    return client


def create_consumer(server, name="worker", stream="EVENTS", **config):
    config = {"durable_name": name, "ack_policy": "explicit", **config}
    answer = api(server, f"CONSUMER.DURABLE.CREATE.{stream}.{name}", stream_name=stream, config=config)
    assert "error" not in answer, answer


def consume(server, handle, name="worker", stream="EVENTS", *, is_push=True, **config):
    """A durable consumer with one client, which gets each message as `serve` gives it."""
    inbox = f"deliver.{name}"
    client = serve(server, inbox, lambda client, message: message.reply and handle(client, message))
    create_consumer(server, name, stream, **({"deliver_subject": inbox} if is_push else {}), **config)
    if not is_push:
        client.publish(f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{name}", b"1000000", inbox)
    return client


def acknowledge(client, message):
    client.publish(message.reply, b"+ACK")


def id_of(message):
    return json.loads(message.data)["id"]
