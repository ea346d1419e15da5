"""Prices each order of the stream ORDERS, and answers requests for a quote.

Run it with the server's URL: python service.py nats://127.0.0.1:4222
"""

import asyncio
import json
import sys
import uuid
from contextlib import suppress
from datetime import UTC, datetime

import nats
from nats.js.api import ConsumerConfig

CENTS = {"book": 1250, "lamp": 3900, "mug": 799, "pen": 149}
VAT_PERCENT = {"DE": 19, "FR": 20, "NO": 25}
BULK_QUANTITY, BULK_DISCOUNT_PERCENT = 10, 5


def price(order):
    net = CENTS[order["item"]] * order["quantity"]
    if order["quantity"] >= BULK_QUANTITY:
        net -= net * BULK_DISCOUNT_PERCENT // 100
    vat = net * VAT_PERCENT[order["country"]] // 100
    return {"order_id": order["order_id"], "net": net, "vat": vat, "total": net + vat}


async def main(url):
    connection = await nats.connect(url)

    async def on_order(message):
        try:
            priced = price(json.loads(message.data))
        except (ValueError, KeyError, TypeError):
            await message.term()  # it would fail again
            return
        priced |= {"event_id": str(uuid.uuid4()), "at": datetime.now(UTC).isoformat()}
        await connection.publish("orders.priced", json.dumps(priced).encode())
        await message.ack()

    async def on_quote(request):
        await request.respond(json.dumps(price(json.loads(request.data))).encode())

    jetstream = connection.jetstream()
    await jetstream.add_stream(name="ORDERS", subjects=["orders.created"])
    config = ConsumerConfig(max_deliver=3, max_ack_pending=100)
    await jetstream.subscribe("orders.created", durable="pricer", cb=on_order, manual_ack=True, config=config)
    await connection.subscribe("orders.quote", cb=on_quote)
    await connection.flush()
    print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main(sys.argv[1]))
