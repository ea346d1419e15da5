"""Creates streams and reads them back, sharing no code with the product."""

import json
import time
import uuid

from tests.support.nats import Client, wait_until


def api(server, action, timeout=30, **body):
    """One JetStream request, repeated while a cluster has no leader."""
    inbox = f"_INBOX.{uuid.uuid4().hex}"
    client = Client(server.port, inbox)
    deadline = time.monotonic() + timeout
    try:
        while time.monotonic() < deadline:
            client.arrived.clear()
            client.publish(f"$JS.API.{action}", json.dumps(body).encode(), inbox)
            again = time.monotonic() + 1
            while not client.arrived and time.monotonic() < again:
                time.sleep(0.002)
            answer = json.loads(client.arrived[0].data) if client.arrived else None
            if answer and answer.get("error", {}).get("err_code") not in (10005, 10008, 10118):
                return answer
            time.sleep(0.05)
        raise AssertionError(f"no answer to {action}")
    finally:
        client.close()


def create_stream(server, name="EVENTS", subjects=("events.>",), **config):
    answer = api(server, f"STREAM.CREATE.{name}", name=name, subjects=list(subjects), **config)
    assert "error" not in answer, answer


def stream_info(server, name="EVENTS"):
    return api(server, f"STREAM.INFO.{name}")


def stream_size(server, name="EVENTS"):
    """How many messages it holds; 0 if it does not exist yet."""
    return stream_info(server, name).get("state", {}).get("messages", 0)


def iterate_stream(server, name="EVENTS"):
    """Every stored message in order, a page in memory at a time."""
    left = stream_size(server, name)
    config = {"ack_policy": "none", "mem_storage": True, "inactive_threshold": 30 * 10**9}
    consumer = api(server, f"CONSUMER.CREATE.{name}", stream_name=name, config=config)["name"]
    inbox = f"_INBOX.{uuid.uuid4().hex}"
    client = Client(server.port, inbox)
    try:
        while left:
            page = min(left, 10_000)
            client.publish(f"$JS.API.CONSUMER.MSG.NEXT.{name}.{consumer}", b"%d" % page, inbox)
            wait_until(lambda page=page: len(client.arrived) >= page)
            yield from client.arrived
            client.arrived.clear()
            left -= page
    finally:
        client.close()


def stream_messages(server, name="EVENTS"):
    return list(iterate_stream(server, name))


def stream_payloads(server, name="EVENTS"):
    return [message.data for message in iterate_stream(server, name)]
