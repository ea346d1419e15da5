"""Reads a natscli context."""

import os
import re
from base64 import b64decode
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct, structs

from replay_console.core.errors import JobError
from replay_console.core.job.secrets import split_login

_REFERENCE = re.compile("env://|file://|data:", re.IGNORECASE)
_RUNS_A_PROGRAM = re.compile("op://|nsc://", re.IGNORECASE)
_UNSUPPORTED = ("socks_proxy", "windows_cert_store")
_PATHS = ("creds", "nkey", "ca", "cert", "key")


class KeyText(Struct, frozen=True):
    """Credentials that a context holds itself, in place of a file's name."""

    name: str  # for messages
    text: str
    is_bearer: bool = False  # a JWT that needs no seed

    def __repr__(self) -> str:
        return f"KeyText({self.name!r})"

    def __str__(self) -> str:
        return self.name


class Given(Struct, frozen=True, kw_only=True):
    """The settings from one place: options, a context or the environment. The names are a context's."""

    url: str | None = None
    user: str | None = None
    password: str | None = None
    token: str | None = None
    creds: str | KeyText | None = None
    nkey: str | KeyText | None = None
    ca: str | None = None
    cert: str | None = None
    key: str | None = None
    tls_first: bool = False
    inbox_prefix: str | None = None
    jetstream_domain: str | None = None
    jetstream_api_prefix: str | None = None

    def with_url_login(self) -> Self:
        url, user, typed = split_login(self.url or "")
        password, token = typed.password or self.password, typed.token or self.token
        return structs.replace(self, url=url, user=self.user or user, password=password, token=token)


def context_names() -> list[str]:
    return sorted(path.stem for path in _folder().glob("*.json"))


def load_context(name: str) -> Given:
    """Raises JobError, whose message never holds a secret."""
    if name not in (known := context_names()):
        choice = f"choose from {', '.join(known)}" if known else f"{_folder()} holds none"
        raise JobError(f"there is no natscli context named {name!r}; {choice}", "context")
    path = _folder() / f"{name}.json"
    try:
        fields = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict[str, Any])
        texts = {key: value for key, value in fields.items() if value and isinstance(value, str)}
        _refuse_unsupported(texts)
        return structs.replace(msgspec.convert(fields, Given), **_resolved(texts, name)).with_url_login()
    except (OSError, ValueError) as error:
        raise JobError(f"cannot use the context {path}: {error}", "context") from None


def _folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "nats" / "context"


def _refuse_unsupported(texts: dict[str, str]) -> None:
    for key, value in texts.items():
        if key in _UNSUPPORTED:
            raise ValueError(f"its {key} is not supported")
        if key == "nsc" or (key != "description" and _RUNS_A_PROGRAM.match(value)):
            raise ValueError(
                f"it gets its {key} by running a program, which is not supported; "
                "give the credential by option or environment, without the context"
            )


def _resolved(texts: dict[str, str], name: str) -> dict[str, Any]:
    """The fields whose values must be looked up. Of several logins, natscli uses the first one here."""
    login = next((key for key in ("user", "creds", "nkey", "user_jwt") if key in texts), None)
    resolved: dict[str, Any] = {key: _value(key, texts[key]) for key in ("password", "token") if key in texts}
    for key in filter(texts.__contains__, _PATHS):
        path = re.sub("(?i)^file://", "", texts[key])
        if key in ("creds", "nkey") and key != login:
            resolved[key] = None
        elif not _REFERENCE.match(path):
            resolved[key] = os.path.expandvars(path)
        elif key == login:
            resolved[key] = KeyText(f"the {key} of context {name!r}", _value(key, path))
        else:
            raise ValueError(f"its {key} must name a file")
    if login == "user_jwt":
        keys = [_value(key, texts[key]) for key in ("user_jwt", "user_seed") if key in texts]
        resolved["creds"] = KeyText(f"context {name!r}", "\n".join(keys), is_bearer=len(keys) == 1)
    elif login is None and "user_seed" in texts:
        raise ValueError("its user_seed needs a user_jwt")
    return resolved


def _value(key: str, text: str) -> str:
    """The text itself, or what its `env://`, `file://` or `data:` refers to."""
    if (scheme := _REFERENCE.match(text)) is None:
        return text
    rest = text[scheme.end() :]
    match scheme[0].lower():
        case "env://":
            if not (value := os.environ.get(rest, "")):
                raise ValueError(f"its {key} comes from the variable {rest}, which is not set")
        case "file://":
            value = Path(os.path.expandvars(rest)).expanduser().read_text(encoding="utf-8-sig")
        case _:
            try:
                value = b64decode(rest.split(";base64,", 1)[1], validate=True).decode()
            except (IndexError, ValueError):
                raise ValueError(f"its {key} is not of the form data:;base64,...") from None
    return value.rstrip("\r\n")
