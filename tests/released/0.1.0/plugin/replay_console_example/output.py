"""Stores each record as a row of an SQLite table."""

import sqlite3
from collections.abc import Callable
from functools import partial

from replay_console.core.errors import JobError
from replay_console.core.job.model import OutputSpec
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.blocking import BlockingOutput


class SqliteOutput(BlockingOutput):
    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        if spec.path is None:
            raise JobError(f"output {spec.name!r} needs the path of a database", "ports")
        self._path = spec.path

    def describe(self) -> str:
        return self._path

    def begin(self) -> None:
        self._database = sqlite3.connect(self._path)
        self._database.execute("CREATE TABLE IF NOT EXISTS records (id BLOB PRIMARY KEY, data BLOB)")

    def work_for(self, delivery: Delivery) -> Callable[[], None]:
        return partial(self._insert, delivery.ids(), delivery.batch.payloads)

    def end(self) -> None:
        self._database.close()

    def _insert(self, ids: list[bytes], payloads: list[bytes]) -> None:
        # A resumed run repeats the ids of what it repeats, so each record is stored once.
        rows = zip(ids, payloads, strict=True)
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO records VALUES (?, ?)", rows)
