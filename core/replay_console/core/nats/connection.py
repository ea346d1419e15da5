"""Opens one connection, quickly, or says why not. It never reconnects by itself."""

import asyncio
import os
import re
import socket
import ssl
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nats import errors
from nats.aio.client import Client, RawCredentials

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.wire import abandon

_TIMEOUT = 4
_HEAD_START = 0.25  # seconds that each server of a list has before the next is tried as well

ErrorHandler = Callable[[Exception], Awaitable[None]]


class Unavailable(DestinationError):
    """The server or the stream is not there now. Unlike a refusal, this is worth waiting out."""


async def connect(
    settings: ConnectionSettings, on_error: ErrorHandler | None = None, *, discovered: Sequence[str] = ()
) -> Client:
    """The first server to accept us. `on_error` hears of later errors, such as a permissions violation.

    `discovered` are further servers that a cluster has told us of.
    Raises DestinationError, or JobError for a credentials file that cannot be used.
    """
    options = {**_login(settings), "tls": _tls(settings), "tls_handshake_first": settings.tls_first}
    options["inbox_prefix"] = settings.inbox_prefix
    # A cluster advertises addresses, while its certificates hold the name that the user gave.
    as_seed = {**options, "tls_hostname": urlsplit(settings.servers[0]).hostname}
    servers = dict.fromkeys(settings.servers, options)
    servers |= {url: as_seed for url in discovered if url not in servers}
    attempts = [
        asyncio.create_task(_attempt(url, place * _HEAD_START, its_options, on_error))
        for place, (url, its_options) in enumerate(servers.items())
    ]
    winner = None
    causes = []
    try:
        for attempt in asyncio.as_completed(attempts):
            try:
                winner = await attempt
                return winner
            except DestinationError as error:
                causes.append(error)
    finally:
        for task in attempts:
            if not task.cancel() and not task.exception() and task.result() is not winner:
                abandon(task.result())
    refusals = [cause for cause in causes if not isinstance(cause, Unavailable)]
    raise refusals[0] if refusals else Unavailable("; ".join(map(str, causes)))


async def _attempt(url: str, delay: float, options: dict[str, Any], on_error: ErrorHandler | None) -> Client:
    await asyncio.sleep(delay)
    client = Client()
    connected = False

    async def heard(error: Exception) -> None:
        if not connected:
            raise error  # or nats-py tries again, and then reports only "no servers"
        if on_error is not None:
            await on_error(error)

    try:
        async with asyncio.timeout(_TIMEOUT):
            await client.connect(
                url,
                name="replay-console",
                error_cb=heard,
                allow_reconnect=False,
                connect_timeout=_TIMEOUT,
                **options,
            )
        connected = True
    except (OSError, ValueError, errors.Error) as error:
        raise _explain(url, error, options) from None
    finally:
        if not connected:
            abandon(client)
    return client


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
        logins = ("user", "token", "user_credentials", "nkeys_seed_str")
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
    if settings.creds is not None:
        jwt = _find(r"\beyJ[\w-]+\.[\w-]+\.[\w-]+", "user JWT", settings.creds, "creds")
        seed = _seed(settings.creds, "creds")
        clean = f"BEGIN NATS USER JWT\n{jwt}\nBEGIN USER NKEY SEED\n{seed}\n"
        return {"user_credentials": RawCredentials(clean)}
    if settings.nkey is not None:
        return {"nkeys_seed_str": _seed(settings.nkey, "nkey")}
    if settings.user is not None:
        return {"user": settings.user, "password": settings.secrets.password or ""}
    return {"token": settings.secrets.token}


def _seed(path: Path, field: str) -> str:
    return _find(r"\bSU[A-Z2-7]{56}\b", "user nkey seed", path, field)


def _find(pattern: str, what: str, path: Path, field: str) -> str:
    try:
        found = re.search(pattern, path.read_text(encoding="utf-8", errors="replace"))
    except OSError as error:
        raise JobError(f"cannot read {path}: {error.strerror}", field) from None
    if found is None:
        raise JobError(f"{path} holds no {what}", field)
    return found[0]


def _tls(settings: ConnectionSettings) -> ssl.SSLContext | None:
    """None leaves it to the URL and the server, with the system's authorities."""
    if settings.tls_ca is None and settings.tls_cert is None:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca)
    except OSError:
        raise JobError(f"cannot read a PEM certificate from {settings.tls_ca}", "tls_ca") from None
    # Python 3.13 turns this on, and then rejects private authorities that every other NATS client accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if settings.tls_cert is not None:
        try:
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        except OSError:
            raise JobError(
                f"{settings.tls_cert} must be a PEM certificate, and --tls-key its unencrypted key",
                "tls_cert",
            ) from None
    return context
