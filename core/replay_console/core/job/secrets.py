"""Passwords and tokens travel beside the job, never in it."""

import re
from urllib.parse import unquote

from msgspec import Struct

# People type passwords without escaping them, so a login runs to the last @ of its URL.
_NEXT_URL = re.compile(r",\s*(?=(?:nats|tls|wss?)://)", re.IGNORECASE)
_URL = re.compile(r"\s*(?P<scheme>[a-z]+://)?(?:(?P<login>.*)@)?(?P<hosts>.*)", re.IGNORECASE | re.DOTALL)
_LOGIN_IN_TEXT = re.compile(r"(?P<scheme>\b[a-z]+://)(?:(?!,[a-z]+://)\S)*@", re.IGNORECASE)

HIDDEN_QUERY = "?..."  # stands for the query in REPLAY_URL_QUERY


class Secrets(Struct, frozen=True, kw_only=True):
    password: str | None = None
    token: str | None = None
    mask_key: str | None = None

    def __repr__(self) -> str:
        return "Secrets(...)"


def split_login(servers: str) -> tuple[str, str | None, Secrets]:
    """Take `user:password@` or `token@` out of a list of URLs: the bare URLs, the user, the secrets."""
    if "@" not in servers:
        return servers, None, Secrets()
    urls = [url for url in map(_URL.fullmatch, _NEXT_URL.split(servers)) if url]
    login = next(url["login"] for url in urls if url["login"] is not None)
    bare = ",".join((url["scheme"] or "nats://") + url["hosts"] for url in urls)
    user, colon, password = login.partition(":")
    if colon:
        return bare, unquote(user), Secrets(password=unquote(password))
    return bare, None, Secrets(token=unquote(login))


def without_query(path: str) -> str:
    """A web address's query may hold a signature. A mark stays, as the bare address may name another file."""
    address, _, query = path.partition("?")
    return address + HIDDEN_QUERY if query and re.match(r"(?i)https?://", address) else path


def hide_secrets(text: str) -> str:
    """Mask the login of every URL in `text`."""
    return _LOGIN_IN_TEXT.sub(r"\g<scheme>***@", text)
