import asyncio
from contextlib import closing
from itertools import count

import pytest

from replay_console.core.errors import DestinationError
from replay_console.core.system.loop_thread import produce_on_thread, run_on_thread


def test_items_come_in_order_and_then_the_error():
    async def produce(emit):
        for n in range(1, 101):
            await emit(n)
        raise DestinationError("lost")

    items = []
    with pytest.raises(DestinationError, match="lost"):
        for item in filter(None, produce_on_thread(produce)):
            items.append(item)
    assert items == list(range(1, 101))


def test_a_producer_stays_a_few_items_ahead_and_is_cancelled_with_its_reader():
    produced = []

    async def produce(emit):
        try:
            for n in count(1):
                produced.append(n)
                await emit(n)
        finally:
            produced.append("ended")

    with closing(produce_on_thread(produce)) as items:
        assert next(filter(None, items)) == 1
    assert produced[-1] == "ended"
    assert len(produced) < 10


def test_a_coroutine_can_be_run_from_inside_a_loop():
    async def outer():
        return run_on_thread(asyncio.sleep(0, result=0))

    assert asyncio.run(outer()) == 0
