"""Passwords and tokens travel beside the job, never in it."""

import re
from urllib.parse import unquote

from msgspec import Struct

# Greedy up to the last @ of one URL, since people type passwords without escaping them.
_LOGIN = re.compile(r"(?P<scheme>\b[a-z]+://)(?P<login>(?:(?!://).)*)@", re.IGNORECASE)
_LOGIN_IN_TEXT = re.compile(r"(?P<scheme>\b[a-z]+://)(?:(?!://)\S)*@", re.IGNORECASE)


class Secrets(Struct, frozen=True, kw_only=True):
    password: str | None = None
    token: str | None = None

    def __repr__(self) -> str:
        return "Secrets(...)"


def split_login(servers: str) -> tuple[str, str | None, Secrets]:
    """Take `user:password@` or `token@` out of a list of URLs: the bare URLs, the user, the secrets."""
    if "@" not in servers:
        return servers, None, Secrets()
    with_scheme = servers if re.match(r"\s*[a-zA-Z]+://", servers) else f"nats://{servers.strip()}"
    login = next((match["login"] for match in _LOGIN.finditer(with_scheme)), "")
    bare = _LOGIN.sub(r"\g<scheme>", with_scheme)
    user, colon, password = login.partition(":")
    if colon:
        return bare, unquote(user), Secrets(password=unquote(password))
    return bare, None, Secrets(token=unquote(login))


def hide_secrets(text: str) -> str:
    """Mask the login of every URL in `text`."""
    return _LOGIN_IN_TEXT.sub(r"\g<scheme>***@", text)
