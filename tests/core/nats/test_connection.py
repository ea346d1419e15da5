"""These also fail when the internals of nats-py that handshake.py relies on change."""

import asyncio
from contextlib import closing

import pytest

from replay_console.core.job.secrets import Secrets
from replay_console.core.nats.client import Client
from replay_console.core.nats.errors import Forbidden, NoAnswer, NoResponders, Refused, Unavailable
from replay_console.core.nats.settings import ConnectionSettings


def on_connection(server, steps, **login):
    async def run():
        async with asyncio.timeout(30):
            settings = ConnectionSettings(servers=(server.url,), **login)
            with closing(await Client(settings).connect()) as connection:
                await steps(connection)
            await asyncio.sleep(0.01)
        assert len(asyncio.all_tasks()) == 1, "nats-py left a task running"

    asyncio.run(run())


def test_a_message_that_matches_several_subjects_arrives_once_and_in_order(server):
    async def steps(connection):
        arrived = []
        connection.subscribe(["a.*", "*.b", "c"], lambda messages: arrived.extend(messages.subjects))
        subjects = ["a.b", "c", "x.b", "a.x"] * 50
        for subject in [*subjects, "other"]:
            connection.publish(subject, b"")
        await connection.flush()
        assert arrived == [subject.encode() for subject in subjects]

    on_connection(server, steps)


def test_a_request_gets_its_reply_or_the_reason_for_none(start_server):
    server = start_server(
        'authorization { users: [{user: u, password: p, permissions: {publish: {deny: "secret"}}}] }'
    )

    async def steps(connection):
        connection.subscribe(
            ["echo"], lambda got: connection.publish(got.replies[0].decode(), got.payloads[0])
        )
        connection.subscribe(["silent"], lambda _: None)
        for subject, error in {"secret": Forbidden, "nobody": NoResponders}.items():
            with pytest.raises(error):
                await connection.request(subject, b"", 20)
        with pytest.raises(NoAnswer):
            await connection.request("silent", b"", 0.01)
        assert (await connection.request("echo", b"hi", 20)).payload == b"hi"

    on_connection(server, steps, user="u", secrets=Secrets(password="p"))


def test_a_forbidden_publish_fails_the_connection(start_server):
    server = start_server('authorization { users: [{user: u, password: p, permissions: {publish: "a"}}] }')

    async def steps(connection):
        connection.publish("b", b"")
        with pytest.raises(Refused, match='Publish to "b"'):
            await connection.flush()

    on_connection(server, steps, user="u", secrets=Secrets(password="p"))


def test_a_lost_server_ends_a_wait(server):
    async def steps(connection):
        server.kill()
        with pytest.raises(Unavailable, match="lost"):
            await connection.wait()

    on_connection(server, steps)


def test_a_connection_to_a_frozen_server_closes_at_once(server):
    async def steps(connection):
        server.freeze()
        connection.publish("a", b"x" * 1_000_000)
        connection.close()
        with pytest.raises(Unavailable):
            await connection.flush()

    on_connection(server, steps)
