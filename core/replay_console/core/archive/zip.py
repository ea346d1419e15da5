"""The members of a zip file. Each opens by its offset, so that the directory is read only once."""

import lzma
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipExtFile, ZipFile, ZipInfo

from replay_console.core.archive.members import Content, Listing, Member
from replay_console.core.errors import ArchiveError

_SIGNATURE = b"PK\x03\x04"
_LOCAL_HEADER = struct.Struct("<6xHH8xLLHH")  # flags, method, both sizes, lengths of name and extra
_ENCRYPTED, _SIZES_FOLLOW = 1, 8
_UNKNOWN_SIZE = 2**62
_STEP = 16 * 1024


def list_zip(path: Path) -> Listing:
    try:
        with ZipFile(path) as archive:
            entries, damage = archive.infolist(), None
    except (BadZipFile, NotImplementedError, ValueError):
        with path.open("rb") as file:
            entries = list(_without_directory(file))
        damage = "the zip file is cut short" if entries else "not a zip file, or a damaged one"
    members = [
        Member(entry.filename, entry.file_size, entry.compress_size, partial(_open, path, entry))
        for entry in entries
        if not entry.filename.endswith("/")
    ]
    return Listing(members, damage)


def _open(path: Path, entry: ZipInfo) -> Content:
    if entry.flag_bits & _ENCRYPTED:
        raise ArchiveError("it is encrypted; unpack it first")
    file = path.open("rb")
    try:
        file.seek(entry.header_offset)
        if _local_header(file) is None:
            raise BadZipFile("its header is damaged")
        content = ZipExtFile(file, "r", entry, close_fileobj=True)
    except (BadZipFile, NotImplementedError) as error:
        file.close()
        raise ArchiveError(f"it cannot be unpacked: {error}") from error

    def read(size: int) -> bytes:
        try:
            return content.read1(size)
        except EOFError:
            return b""
        except (BadZipFile, zlib.error, lzma.LZMAError) as error:
            raise ArchiveError(f"the zip data is damaged ({error})") from error

    return Content(read, content.close)


def _local_header(file: BinaryIO) -> ZipInfo | None:
    """Leaves the file at the member's data."""
    offset, header = file.tell(), file.read(_LOCAL_HEADER.size)
    if len(header) < _LOCAL_HEADER.size or not header.startswith(_SIGNATURE):
        return None
    flags, method, packed, length, name_length, extra_length = _LOCAL_HEADER.unpack(header)
    entry = ZipInfo(file.read(name_length + extra_length)[:name_length].decode(errors="replace"))
    entry.header_offset, entry.flag_bits, entry.compress_type = offset, flags, method
    entry.compress_size, entry.file_size = packed, length
    return entry


def _without_directory(file: BinaryIO) -> Iterator[ZipInfo]:
    """The directory is at the end, so a file that is cut short has only the members' own headers."""
    while entry := _local_header(file):
        start = file.tell()
        if entry.compress_type == ZIP_DEFLATED:
            entry.compress_size, entry.file_size = _measure(file)
        elif entry.flag_bits & _SIZES_FOLLOW or entry.compress_size == 0xFFFFFFFF:
            return
        yield entry
        end = file.seek(start + entry.compress_size)
        file.seek(end + max(file.read(32).find(_SIGNATURE), 0))  # past the sizes, if they follow


def _measure(file: BinaryIO) -> tuple[int, int]:
    """The packed and unpacked sizes of the deflated data at hand."""
    inflater, packed, length = zlib.decompressobj(-zlib.MAX_WBITS), 0, 0
    while not inflater.eof and (block := file.read(_STEP)):
        packed += len(block)
        try:
            length += len(inflater.decompress(block))
        except zlib.error:
            break
    return packed - len(inflater.unused_data), length if inflater.eof else _UNKNOWN_SIZE
