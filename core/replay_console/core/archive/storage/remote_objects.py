"""An object in a store, read as a seekable file while it downloads."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from obstore.exceptions import BaseError, NotSupportedError

from replay_console.core.archive.storage.remote_stores import Store
from replay_console.core.archive.storage.stored import StoredFile
from replay_console.core.errors import ArchiveError, DestinationError

if TYPE_CHECKING:
    from obstore import ObjectMeta

STORE_ERRORS = (BaseError, OSError, ValueError)

_CHUNK = 512 * 1024
_SMALL_OBJECT = 1024 * 1024  # is kept in memory for a while, since a run opens a file several times
_MOST_FAILURES = 3  # of downloads that gave nothing, in a row


def cause_of(error: Exception) -> str:
    """The gist of obstore's error. It leaves out URLs and response bodies, which may hold signatures."""
    text = str(error)
    if status := re.search(r"status code: (\d{3}[\w ]*)", text):
        code = re.search(r"<Code>(\w+)</Code>", text)
        return f"the server answered {status[1]}" + (f" ({code[1]})" if code else "")
    if "without LOCATION" in text:
        return "the bucket is in another region; set AWS_REGION"
    if re.search(r"latest/api/token|computeMetadata|metadata/identity", text):
        return "no credentials were found. For a public bucket, set AWS_SKIP_SIGNATURE=true or its like"
    inner = re.findall(r'message: "(.*?)"|(TimedOut|InvalidCertificate|MissingContentLength)', text)
    return "".join(inner[-1]) if inner else re.sub(r"\?\S+", "", text.partition("\n")[0])


def _version(meta: "ObjectMeta") -> str:
    """Listings and downloads differ in how they quote a tag, and in how exactly they give a time."""
    tag = (meta["e_tag"] or "").strip('"')
    return f"{meta['size']} {tag or int(meta['last_modified'].timestamp())}"


class RemoteObject(StoredFile):
    def __init__(self, name: str, store: Store, path: str, meta: "ObjectMeta") -> None:
        self.name, self.size = name, meta["size"]
        self.modified = int(meta["last_modified"].timestamp()) * 10**9 or None
        self._store, self._path, self._version = store, path, _version(meta)
        self._has_version = bool(meta["e_tag"] or self.modified)

    def open(self) -> Any:
        return io.BytesIO(_small_content(self)) if self.size <= _SMALL_OBJECT else _Download(self)

    def digest(self, size: int) -> str:
        """A server that gives neither a tag nor a time leaves only the size and the first bytes to go by."""
        if self._has_version:
            return self._version
        with closing(io.BufferedReader(self.open())) as file:
            return f"{self.size} {hashlib.sha256(file.read(_SMALL_OBJECT)).hexdigest()[:32]}"

    def chunks(self, offset: int) -> Iterator[bytes]:
        """The bytes from `offset` on. A download that breaks off goes on where it was.

        Raises ArchiveError if the object has changed, and DestinationError if the store is lost.
        """
        failures = 0
        while offset < self.size:
            at, download = self._request(offset)
            failures += 1
            cause = "the download ends too soon"
            try:
                for chunk in download:
                    if (at := at + len(chunk)) > offset:
                        data = bytes(memoryview(chunk)[offset - at :])
                        offset, failures = at, 0
                        yield data
            except STORE_ERRORS as error:
                cause = cause_of(error)
            if failures >= _MOST_FAILURES:
                raise DestinationError(f"cannot read {self.name}: {cause}")

    def _request(self, offset: int) -> tuple[int, Iterator[Any]]:
        """The offset at which the download starts, and its chunks."""
        try:
            answer = self._store.get(self._path, options={"range": {"offset": offset}} if offset else None)
        except FileNotFoundError:
            raise ArchiveError("it was deleted during the run") from None
        except STORE_ERRORS as error:
            if offset and (isinstance(error, NotSupportedError) or "code: 416" in str(error)):
                return self._request(0)  # the server knows no ranges, or the object has shrunk
            if "InvalidObjectState" in str(error):
                raise ArchiveError("it is in cold storage; restore it first") from None
            raise DestinationError(f"cannot read {self.name}: {cause_of(error)}") from None
        if _version(answer.meta) != self._version:
            raise ArchiveError("it was replaced during the run")
        return offset, iter(answer.stream(_CHUNK))


@lru_cache(maxsize=8)
def _small_content(remote: RemoteObject) -> bytes:
    return b"".join(remote.chunks(0))


class _Download(io.RawIOBase):
    def __init__(self, remote: RemoteObject) -> None:
        self._remote = remote
        self._offset = 0
        self._chunk, self._chunk_start = b"", 0
        self._chunks = remote.chunks(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._offset = offset + (0, self._offset, self._remote.size)[whence]
        return self._offset

    def read(self, size: int = -1, /) -> bytes:
        if size < 0:
            return self.readall()
        if self._offset >= self._remote.size:
            return b""
        # Reading on through a short gap is quicker than a new request.
        if not 0 <= self._offset - self._chunk_start <= len(self._chunk) + _CHUNK:
            self._chunk, self._chunk_start = b"", self._offset
            self._chunks = self._remote.chunks(self._offset)
        while (at := self._offset - self._chunk_start) >= len(self._chunk):
            self._chunk_start += len(self._chunk)
            try:
                self._chunk = next(self._chunks)
            except BaseException:  # a generator that has raised is over, so a later read needs a new one
                self._chunk, self._chunks = b"", self._remote.chunks(self._chunk_start)
                raise
        data = self._chunk[at : at + size]
        self._offset += len(data)
        return data

    def readinto(self, buffer: Any, /) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._chunks = iter(())  # which ends the download
        super().close()
