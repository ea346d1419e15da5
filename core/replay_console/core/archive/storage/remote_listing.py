"""Finds the objects that a URL names."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, takewhile
from posixpath import basename, dirname
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from replay_console.core.archive.storage.names import WILDCARD, glob_covers
from replay_console.core.archive.storage.remote_objects import STORE_ERRORS, RemoteObject, cause_of
from replay_console.core.archive.storage.remote_stores import Store, open_store
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.job.secrets import HIDDEN_QUERY

if TYPE_CHECKING:
    from obstore import ObjectMeta

_LISTING_RETRY = 3  # seconds; nothing has been sent yet, so a wrong address should fail soon


def find_objects(url: str, retry_seconds: float) -> list[tuple[str, RemoteObject]]:
    """Each object, with its key relative to the URL. Raises JobError, or DestinationError."""
    scheme, _, rest = url.partition("://")
    is_web = (scheme := scheme.lower()) in ("http", "https")
    place, _, pattern = (rest, "", "") if is_web else rest.partition("/")
    name = url.partition("?")[0] if is_web else url  # a query may hold a signature
    if "@" in rest.partition("/")[0]:
        raise JobError(f"a login cannot be part of a {scheme}:// path, since jobs hold no secrets", "path")
    if is_web and place.endswith(HIDDEN_QUERY):
        if not (query := os.environ.get("REPLAY_URL_QUERY", "").removeprefix("?")):
            raise JobError(
                f"the query of {name} is not kept in a job, since it may hold a signature. "
                "Give the whole URL again, or set REPLAY_URL_QUERY to the query",
                "path",
            )
        place = f"{place.removesuffix(HIDDEN_QUERY)}?{query}"
    try:
        store = open_store(scheme, place, retry_seconds)
        impatient = open_store(scheme, place, min(retry_seconds, _LISTING_RETRY))
        if is_web:  # not HEAD, since a signed URL allows only GET
            return [
                (
                    unquote(basename(urlsplit(name).path)),
                    RemoteObject(name, store, "", impatient.get("").meta),
                )
            ]
        return [
            (key, RemoteObject(f"{scheme}://{place}/{meta['path']}", store, meta["path"], meta))
            for key, meta in _matching(impatient, pattern)
        ]
    except FileNotFoundError:
        return []
    except STORE_ERRORS as error:
        if "NoSuchBucket" in str(error):
            raise JobError(f"there is no bucket named {place!r}", "path") from None
        if "Error performing" not in str(error) and "header" not in str(error).lower():  # no request was made
            raise JobError(f"cannot read {name}: {cause_of(error)}", "path") from None
        raise DestinationError(f"cannot read {name}: {cause_of(error)}") from None


def _matching(store: Store, pattern: str) -> Iterator[tuple[str, "ObjectMeta"]]:
    """As on disk: an object's own name is never read as a glob, and a folder plays whole."""
    parts = list(filter(None, pattern.split("/")))
    literal = list(takewhile(lambda part: not WILDCARD.search(part), parts))
    folder = "/".join(literal)
    if parts and literal == parts and not pattern.endswith("/"):
        with suppress(FileNotFoundError):
            if (meta := store.head(folder))["size"] or not any(store.list(folder, chunk_size=1)):
                yield basename(folder), meta
                return
    found, folders = [], {folder}
    for meta in chain.from_iterable(store.list(folder or None, chunk_size=1000)):
        path = meta["path"]
        if literal != parts and path == pattern:
            yield basename(path), meta
            return
        while (path := dirname(path)) not in folders and path:
            folders.add(path)
        if glob_covers(parts[len(literal) :], (key := meta["path"][len(folder) :].lstrip("/")).split("/")):
            found.append((key, meta))
    # Consoles show a folder by storing an empty object of its name.
    yield from ((key, meta) for key, meta in found if meta["size"] or meta["path"] not in folders)
