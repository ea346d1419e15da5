import asyncio
import multiprocessing
import os

import pytest

from replay_console.gui.processes.query_process import QueryProcess


def test_a_call_that_comes_after_the_end_starts_no_process():
    async def ask_late():
        process = QueryProcess()
        assert await process.ask(os.getpid) != os.getpid()
        await process.finish()
        before = set(multiprocessing.active_children())
        process.prepare()
        with pytest.raises(asyncio.CancelledError):
            await process.ask(os.getpid)
        assert set(multiprocessing.active_children()) <= before

    asyncio.run(ask_late())
