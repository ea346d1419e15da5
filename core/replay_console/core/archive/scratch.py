"""Room for a copy of an archive's bytes. They are not masked yet, so they reach the disk only encrypted."""

import io
import os
import tempfile
from typing import IO, Any

_PAGE = 32 * 1024
_SEALED_PAGE = _PAGE + 40  # with its nonce and its tag
_IN_MEMORY = 4 * 1024 * 1024


def scratch_file() -> IO[bytes]:
    """A temporary file whose key is only in this process's memory."""
    return io.BufferedRandom(_Encrypted(), 8 * _PAGE)


class _Encrypted(io.RawIOBase):
    def __init__(self) -> None:
        from nacl.secret import SecretBox

        self._box = SecretBox(os.urandom(SecretBox.KEY_SIZE))
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, prefix="replay-console-")  # noqa: SIM115
        self._offset = self._size = 0

    def readable(self) -> bool:
        return True

    writable = seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._offset = offset + (0, self._offset, self._size)[whence]
        return self._offset

    def readinto(self, buffer: Any, /) -> int:
        number, at = divmod(self._offset, _PAGE)
        data = self._page(number)[at : at + len(buffer)]
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)

    def write(self, data: Any, /) -> int:
        """It must not start past the end."""
        number, at = divmod(self._offset, _PAGE)
        page, data = self._page(number), bytes(data[: _PAGE - at])
        self._file.seek(number * _SEALED_PAGE)
        self._file.write(self._box.encrypt(page[:at] + data + page[at + len(data) :]))
        self._offset += len(data)
        self._size = max(self._size, self._offset)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()

    def _page(self, number: int) -> bytes:
        self._file.seek(number * _SEALED_PAGE)
        sealed = self._file.read(_SEALED_PAGE)
        return sealed and self._box.decrypt(sealed)
