"""These fail when the internals of nats-py that wire.py relies on change."""

import asyncio

from replay_console.core.nats.connection import connect
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.wire import Wire, abandon


def on_connection(server, steps):
    async def run():
        async with asyncio.timeout(20):
            await steps(await connect(ConnectionSettings(servers=(server.url,))))
            await asyncio.sleep(0.01)
        assert len(asyncio.all_tasks()) == 1, "nats-py left a task running"

    asyncio.run(run())


def test_a_wire_carries_raw_bytes_both_ways_after_what_the_client_had_pending(server):
    async def steps(client):
        heard = asyncio.StreamReader()
        await client.subscribe("a")
        wire = Wire(client, heard.feed_data, heard.feed_eof)
        wire.write(b"PUB a 2\r\nhi\r\n")
        assert b"MSG a 1 2\r\n" in await heard.readuntil(b"hi\r\n")
        wire.close()

    on_connection(server, steps)


def test_a_wire_reports_a_lost_server(server):
    async def steps(client):
        lost = asyncio.Event()
        Wire(client, lambda data: None, lost.set)
        server.kill()
        await lost.wait()
        assert client.is_closed

    on_connection(server, steps)


def test_a_wire_reports_a_server_that_was_lost_before_it_took_over(server):
    async def steps(client):
        server.kill()
        while not client.is_closed:
            await asyncio.sleep(0.01)
        lost = asyncio.Event()
        Wire(client, lambda data: None, lost.set)
        await lost.wait()

    on_connection(server, steps)


def test_a_client_of_a_frozen_server_is_abandoned_at_once(server):
    async def steps(client):
        server.freeze()
        await client.publish("a", b"x" * 1_000_000)
        abandon(client)
        assert client.is_closed

    on_connection(server, steps)
