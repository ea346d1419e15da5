"""The NATS client: it picks a server, and reconnects after a loss."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import TypeVar
from urllib.parse import urlsplit

from replay_console.core.errors import DestinationError
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.handshake import log_in
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.system.units import SECOND, parse_duration

T = TypeVar("T")

_HEAD_START = 0.25  # seconds that each server of a list has before the next is tried as well
_SHORTEST_BACKOFF, _LONGEST_BACKOFF = 0.1, 1.0
_ADDRESS = re.compile(r"([\w.-]+|\[[\w:.%]+\]):\d+")


class Client:
    """`on_outage` gets the cause when an outage begins, and None when it ends. Raises JobError."""

    def __init__(
        self,
        settings: ConnectionSettings,
        retry_for: str = "0",
        on_outage: Callable[[Unavailable | None], None] = lambda _: None,
    ) -> None:
        self.settings = settings
        self.retry_seconds = parse_duration(retry_for, "retry_for") / SECOND
        self._retry_for = retry_for
        self._on_outage = on_outage
        self._latest: Connection | None = None
        self._tls_name: str | None = None
        self._has_worked = False
        self._lost_at: float | None = None

    async def run(self, session: Callable[[Connection], Awaitable[T]]) -> T:
        """Run `session` on a connection, and again on a new one whenever it raises Unavailable.

        The session calls `mark_working`. A failure before the first such call is raised at once, and an
        outage is given up once it has lasted for `retry_for`.
        """
        while True:
            try:
                with closing(await self.connect()) as connection:
                    return await session(connection)
            except Unavailable as cause:
                if not self._has_worked:
                    raise
                await self._wait_to_retry(cause)

    def mark_working(self) -> None:
        """The session has made progress, so any outage is over."""
        self._has_worked = True
        if self._lost_at is not None:
            self._lost_at = None
            self._on_outage(None)

    async def connect(self) -> Connection:
        """Connect to the first server that accepts us. The caller closes the connection.

        Raises DestinationError, or JobError for a credentials file that cannot be used.
        """
        urls = dict.fromkeys([*self.settings.servers, *self._advertised()])
        attempts = [asyncio.create_task(self._try(url, at * _HEAD_START)) for at, url in enumerate(urls)]
        winner = None
        causes = []
        try:
            for attempt in asyncio.as_completed(attempts):
                try:
                    winner = self._latest = await attempt
                except DestinationError as error:
                    causes.append(error)
                else:
                    if winner.url in self.settings.servers:
                        self._tls_name = urlsplit(winner.url).hostname
                    return winner
        finally:
            for task in attempts:
                if not task.cancel() and not task.exception() and task.result() is not winner:
                    task.result().close()
        refusals = [cause for cause in causes if not isinstance(cause, Unavailable)]
        raise refusals[0] if refusals else Unavailable("; ".join(map(str, causes)))

    def _advertised(self) -> list[str]:
        """The cluster's servers, as the last one listed them. After TLS, they must use TLS too."""
        if self._latest is None:
            return []
        scheme = "tls" if self._latest.is_encrypted else "nats"
        addresses = self._latest.info.get("connect_urls") or []
        return [f"{scheme}://{address}" for address in addresses if _ADDRESS.fullmatch(address)]

    async def _try(self, url: str, delay: float) -> Connection:
        await asyncio.sleep(delay)
        # The list of servers may have come unencrypted, so each must prove the name that the user gave.
        tls_name = None if url in self.settings.servers else self._tls_name
        connection = Connection(await log_in(url, self.settings, tls_name), self.settings)
        try:
            await connection.flush()  # an account's own max_payload comes in an INFO after the login
        except BaseException:
            connection.close()
            raise
        return connection

    async def _wait_to_retry(self, cause: Unavailable) -> None:
        if self._lost_at is None:
            self._lost_at = time.monotonic()
            self._on_outage(cause)
        elif (lost_for := time.monotonic() - self._lost_at) >= self.retry_seconds:
            raise DestinationError(f"gave up after {self._retry_for}: {cause}")
        else:
            await asyncio.sleep(min(_SHORTEST_BACKOFF + lost_for / 10, _LONGEST_BACKOFF))
