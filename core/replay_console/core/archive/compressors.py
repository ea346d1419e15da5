"""The compression that a written file's extension asks for."""

from collections.abc import Callable, Generator
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Protocol

from replay_console.core.archive.compression import ZSTD_MODULE
from replay_console.core.archive.suffixes import COMPRESSION_BY_SUFFIX
from replay_console.core.errors import JobError

_CONTAINERS = (".zip", ".tar", ".tgz", ".7z")


class Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


class Codec(NamedTuple):
    """Each of these formats lets complete members follow one another. Libraries load on first use."""

    reading_module: str
    writing_module: str
    start: Callable[[Any], Compressor]

    def new_member(self) -> Compressor:
        return self.start(import_module(self.writing_module))

    def lines(self, path: Path) -> Generator[bytes]:
        """Raises ValueError where the file cannot be read."""
        try:
            with import_module(self.reading_module).open(path) as file:
                yield from file
        except Exception as error:  # each library has its own
            raise ValueError(f"it is damaged ({error})") from error


_CODECS = {
    "gzip": Codec("gzip", "isal.isal_zlib", lambda isal: isal.compressobj(wbits=31)),
    "bzip2": Codec("bz2", "bz2", lambda bz2: bz2.BZ2Compressor()),
    "xz": Codec("lzma", "lzma", lambda lzma: lzma.LZMACompressor(preset=1)),  # the default takes 94 MB
    "zstd": Codec(ZSTD_MODULE, ZSTD_MODULE, lambda zstd: zstd.ZstdCompressor()),
}


def codec_of(path: str | PurePath) -> Codec | None:
    """Raises JobError for a name that promises a kind of file that we do not write."""
    name = PurePath(path)
    codec = _CODECS.get(COMPRESSION_BY_SUFFIX.get(name.suffix.lower(), ""))
    if (suffix := PurePath(name.stem if codec else name).suffix.lower()) in _CONTAINERS:
        raise JobError(f"{path}: cannot write a {suffix} file; end the name in .gz, .bz2, .xz or .zst", "out")
    return codec
