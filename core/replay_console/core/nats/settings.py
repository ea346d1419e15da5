"""Where to connect and as whom: the job's options, else a named natscli context, else the environment."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from replay_console.core.errors import JobError
from replay_console.core.job.model import DEFAULT_SERVER, Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.nats.contexts import Given, KeyText, load_context

MONITOR_NAME = "replay-console monitor"  # a client that a run does not count as a listener


class ConnectionSettings(Struct, frozen=True, kw_only=True):
    servers: tuple[str, ...]
    user: str | None = None
    secrets: Secrets = Secrets()
    creds: Path | KeyText | None = None
    nkey: Path | KeyText | None = None
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_first: bool = False
    inbox_prefix: str = "_INBOX"
    jetstream_api: str = "$JS.API"
    client_name: str = "replay-console"

    @classmethod
    def of(cls, job: Job, secrets: Secrets) -> ConnectionSettings:
        """Raises JobError."""
        if job.local:  # every credential in reach is meant for some other server
            return cls(servers=_servers(job.server) if job.server else ())
        return cls._combine(_from_options(job, secrets), job.context, "NATS_")

    @classmethod
    def of_source(cls, job: Job, secrets: Secrets) -> ConnectionSettings:
        """For the server that holds `stream:NAME`. A separate one gets none of the job's login."""
        if job.source_server is None and job.source_context is None:
            if job.local and job.server is None:
                raise JobError(
                    "a private server starts empty; name the stream's with --source-server", "local"
                )
            return cls.of(job, secrets)
        try:
            options = Given(url=job.source_server).with_url_login()
            return cls._combine(options, job.source_context, "NATS_SOURCE_")
        except JobError as error:
            raise JobError(
                str(error), "source_server" if error.field == "server" else "source_context"
            ) from None

    @classmethod
    def _combine(cls, options: Given, context_name: str | None, prefix: str) -> ConnectionSettings:
        context = Given() if context_name is None else load_context(context_name)
        environment = _from_environment(prefix)
        if not (options.url or context.url):  # the login inside NATS_URL goes to that server alone
            environment = environment.with_url_login()
        sources = (options, context, environment)

        def first(name: str) -> Any:
            return next(filter(None, (getattr(source, name) for source in sources)), None)

        # A login is taken whole from one place; only its password may come from another.
        login = next((s for s in sources if s.user or s.token or s.creds or s.nkey), options)
        passwords = (source.password for source in sources if source.user in (None, "", login.user))
        password = next(filter(None, passwords), None) if login.user else None
        domain = context.jetstream_domain
        if first("key") and not first("cert"):
            raise JobError("--tls-key needs --tls-cert", "tls_key")
        return cls(
            servers=_servers(first("url") or DEFAULT_SERVER),
            user=login.user or None,
            secrets=Secrets(password=password, token=login.token or None),
            creds=_keys(login.creds, "creds"),
            nkey=_keys(login.nkey, "nkey"),
            tls_ca=_file(first("ca"), "tls_ca"),
            tls_cert=_file(first("cert"), "tls_cert"),
            tls_key=_file(first("key"), "tls_key"),
            tls_first=bool(first("tls_first")),
            inbox_prefix=context.inbox_prefix or "_INBOX",
            jetstream_api=f"$JS.{domain}.API" if domain else context.jetstream_api_prefix or "$JS.API",
        )

    def describe(self) -> str:
        """The destination, for people, with no secret."""
        return ", ".join(self.servers) or "a private local server"


def _from_options(job: Job, secrets: Secrets) -> Given:
    return Given(
        url=job.server,
        user=job.user,
        password=secrets.password,
        token=secrets.token,
        creds=job.creds,
        nkey=job.nkey,
        ca=job.tls_ca,
        cert=job.tls_cert,
        key=job.tls_key,
        tls_first=job.tls_first,
    ).with_url_login()


def _from_environment(prefix: str) -> Given:
    names = ("url", "user", "password", "token", "creds", "nkey", "ca", "cert", "key")
    return msgspec.convert({name: os.environ.get(prefix + name.upper()) for name in names}, Given)


def _keys(given: str | KeyText | None, field: str) -> Path | KeyText | None:
    return given if isinstance(given, KeyText) else _file(given, field)


def _file(name: str | None, field: str) -> Path | None:
    if not name:
        return None
    path = os.path.expanduser(name)
    if not os.path.isfile(path):
        pasted = re.search(r"\bS[A-Z2-7]{57}\b|-----BEGIN|^data:|^eyJ", name)
        problem = "takes the name of a file, not the key itself" if pasted else f"{name}: no such file"
        raise JobError(f"--{field.replace('_', '-')} {problem}", field)
    return Path(path)


def _servers(text: str) -> tuple[str, ...]:
    urls = tuple(_server(url) for url in re.split(r"[,\s]+", text) if url)
    if not urls:
        raise JobError(f"{text!r} names no server", "server")
    return urls


def _server(text: str) -> str:
    try:
        url = urlsplit(text if "://" in text else f"nats://{text}")
        host, port = url.hostname or "", url.port or 4222
        valid = url.scheme in ("nats", "tls") and host.encode("idna")
    except ValueError:
        valid = False
    if not valid:
        raise JobError(f"{text!r} is not a server; write nats://HOST:PORT or tls://HOST:PORT", "server")
    return f"{url.scheme}://{f'[{host}]' if ':' in host else host}:{port}"
