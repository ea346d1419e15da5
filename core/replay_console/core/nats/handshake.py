"""Opens a socket to one server, secures it and logs in, or says why it could not.

nats-py does the handshake. It has no bulk read or write, so we then take the socket from it. This is the one
module that touches its internals, and tests/core/nats/test_connection.py fails when they change.
"""

import asyncio
import os
import re
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.nats.contexts import KeyText
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.system.late_imports import imported_on_first_use

with imported_on_first_use("nats.js"):  # we never use it, and it would take a fifth of a short run
    from nats import errors
    from nats.aio.client import Client, RawCredentials

_TIMEOUT = 4


class Socket(NamedTuple):
    url: str
    transport: asyncio.Transport
    received: bytes  # the INFO lines of the handshake, and all that has come since
    abort: Callable[[], None]


class _Handshake(Client):
    infos = b""

    @property
    def ssl_context(self) -> ssl.SSLContext:
        """Also asked for when only the server wants TLS."""
        return self.options.get("tls") or _tls_context(None)

    async def _process_connect_init(self) -> None:
        """Keep each INFO line, since nats-py ignores parts of them."""
        transport: Any = self._transport
        read_line = transport.readline

        async def read_and_keep() -> bytes:
            line: bytes = await read_line()
            self.infos += line if line.startswith(b"INFO ") else b""
            return line

        transport.readline = read_and_keep
        await super()._process_connect_init()

    def hand_over(self, url: str) -> Socket:
        """Call it before the loop runs again, while nats-py has read nothing past the handshake."""
        transport: Any = self._transport
        self._stop_tasks()
        # `abort` keeps us alive: our stream writers would close the socket if they were collected.
        received = self.infos + transport._io_reader._buffer
        return Socket(url, transport._io_writer.transport, received, self.abort)

    def abort(self) -> None:
        """Unlike `close`, this does not block on a frozen server."""
        transport: Any = self._transport
        self._stop_tasks()
        if transport:
            transport._bare_io_writer.transport.abort()

    def _stop_tasks(self) -> None:
        for task in (self._reading_task, self._flusher_task, self._ping_interval_task):
            if task is not None:
                task.cancel()


async def log_in(url: str, settings: ConnectionSettings, tls_name: str | None = None) -> Socket:
    """`tls_name` is the name that the server's certificate must hold, if not the URL's host.

    Raises DestinationError, or JobError for a credentials file that cannot be used.
    """
    options = {**_login(settings), "tls": _tls(settings), "tls_handshake_first": settings.tls_first}
    handshake, opened = _Handshake(), None
    try:
        async with asyncio.timeout(_TIMEOUT):
            await handshake.connect(
                url,
                name=settings.client_name,
                error_cb=_raise,  # or nats-py tries again, and then reports only "no servers"
                allow_reconnect=False,
                connect_timeout=_TIMEOUT,
                tls_hostname=tls_name,
                **options,
            )
        opened = handshake.hand_over(url)
        return opened
    except (OSError, ValueError, errors.Error) as error:
        raise _explain(url, error, options) from None
    finally:
        if opened is None:
            handshake.abort()


async def _raise(error: Exception) -> None:
    raise error


def _explain(url: str, error: Exception, options: dict[str, Any]) -> DestinationError:
    text = str(error).removeprefix("nats: ").strip("'")
    if isinstance(error, ssl.SSLCertVerificationError):
        return DestinationError(
            f"the certificate of {url} is not trusted: {error.verify_message}; "
            "--tls-ca names the authority that signed it"
        )
    if isinstance(error, errors.SecureConnWantedError) or "WRONG_VERSION_NUMBER" in text:
        return DestinationError(f"{url} does not offer TLS, which this connection asks for")
    if isinstance(error, ssl.SSLError):
        return DestinationError(f"{url} refused our TLS handshake ({error.reason}); check --tls-cert")
    if re.search("authorization|authentication (expired|revoked)", text, re.IGNORECASE):
        logins = ("user", "token", "user_credentials", "nkeys_seed_str", "user_jwt_cb")
        advice = "check the credentials" if any(map(options.get, logins)) else "it needs credentials"
        return DestinationError(f"{url} refused us: {text.lower()}; {advice}")
    if isinstance(error, TimeoutError):
        text = f"no answer in {_TIMEOUT} s (a server that wants TLS before its greeting needs --tls-first)"
    elif isinstance(error, socket.gaierror):
        text = f"the host {urlsplit(url).hostname} is not known"
    elif options["tls"] and (not text or isinstance(error, ConnectionResetError | BrokenPipeError)):
        text = "it hung up after the TLS handshake, as it does if --tls-cert is missing or not accepted"
    elif isinstance(error, OSError) and error.errno:
        text = os.strerror(error.errno).lower()
    elif "INFO" in text:
        text = "it did not greet us as a NATS server does"
    return Unavailable(f"cannot connect to {url}: {text or 'it closed the connection'}")


def _login(settings: ConnectionSettings) -> dict[str, Any]:
    """Key files are read here, since nats-py hangs on a malformed one and rejects CRLF."""
    token: dict[str, Any] = {"token": settings.secrets.token}  # an auth callout may want it beside a key
    if settings.creds is not None:
        jwt = _find(r"\beyJ[\w-]+\.[\w-]+\.[\w-]+", "user JWT", settings.creds, "creds")
        if isinstance(settings.creds, KeyText) and settings.creds.is_bearer:
            return token | {"user_jwt_cb": jwt.encode, "signature_cb": lambda nonce: b""}
        clean = f"BEGIN NATS USER JWT\n{jwt}\nBEGIN USER NKEY SEED\n{_seed(settings.creds, 'creds')}\n"
        return token | {"user_credentials": RawCredentials(clean)}
    if settings.nkey is not None:
        return token | {"nkeys_seed_str": _seed(settings.nkey, "nkey")}
    if settings.user is not None:
        return {"user": settings.user, "password": settings.secrets.password or ""}
    return token


def _seed(keys: Path | KeyText, field: str) -> str:
    return _find(r"\bSU[A-Z2-7]{56}\b", "user nkey seed", keys, field)


def _find(pattern: str, what: str, keys: Path | KeyText, field: str) -> str:
    try:
        text = keys.text if isinstance(keys, KeyText) else keys.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise JobError(f"cannot read {keys}: {error.strerror}", field) from None
    if (found := re.search(pattern, text)) is None:
        raise JobError(f"{keys} holds no {what}", field)
    return found[0]


def _tls(settings: ConnectionSettings) -> ssl.SSLContext | None:
    """None leaves it to the URL and the server."""
    if settings.tls_ca is None and settings.tls_cert is None:
        return None
    context = _tls_context(settings.tls_ca)
    if settings.tls_cert is not None:
        try:
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        except OSError:
            raise JobError(
                f"{settings.tls_cert} must be a PEM certificate, and --tls-key its unencrypted key",
                "tls_cert",
            ) from None
    return context


def _tls_context(authority: Path | None) -> ssl.SSLContext:
    if authority is None:
        import truststore  # the operating system's authorities, which a packaged Python does not find itself

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError:
        raise JobError(f"cannot read a PEM certificate from {authority}", "tls_ca") from None
    # Python 3.13 turns this on, and then rejects private authorities that every other NATS client accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
