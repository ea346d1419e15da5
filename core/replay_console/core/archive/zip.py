"""The members of a zip file. Each opens by its offset, so that the directory is read only once."""

import io
import lzma
import stat
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipExtFile, ZipFile, ZipInfo

from replay_console.core.archive.compression import DamagedData
from replay_console.core.archive.members import Content, Listing, Member
from replay_console.core.archive.storage.stored import StoredFile
from replay_console.core.errors import ArchiveError

_SIGNATURE, _SIZES_SIGNATURE = b"PK\x03\x04", b"PK\x07\x08"
# Flags, method, checksum, both sizes, and the lengths of the name and the extra field.
_LOCAL_HEADER = struct.Struct("<6xHH4xLLLHH")
_ENCRYPTED, _SIZES_FOLLOW = 1, 8
_UNKNOWN_SIZE = 2**62
_STEP = 16 * 1024


def list_zip(stored: StoredFile, *, as_in_0_1: bool) -> Listing:
    """A symbolic link is left out, since its content is only a path. Release 0.1 listed it."""
    try:
        with io.BufferedReader(stored.open()) as file, ZipFile(file) as archive:
            entries, damage = archive.infolist(), None
    except (BadZipFile, NotImplementedError, ValueError):
        with io.BufferedReader(stored.open()) as file:
            entries = list(_without_directory(file))
        damage = "the zip file is cut short" if entries else "not a zip file, or a damaged one"
    members = [
        Member(
            entry.filename,
            entry.file_size,
            entry.compress_size,
            partial(_open, stored, entry, is_cut=damage is not None),
        )
        for entry in entries
        if not entry.filename.endswith("/") and (as_in_0_1 or not stat.S_ISLNK(entry.external_attr >> 16))
    ]
    return Listing(members, damage)


def _open(stored: StoredFile, entry: ZipInfo, *, is_cut: bool) -> Content:
    if entry.flag_bits & _ENCRYPTED:
        raise ArchiveError("it is encrypted; unpack it first")
    file = io.BufferedReader(stored.open())
    try:
        file.seek(entry.header_offset)
        if _local_header(file) is None:
            raise BadZipFile("its header is damaged")
        content = ZipExtFile(file, "r", entry, close_fileobj=True)
    except (BadZipFile, NotImplementedError, ArchiveError, ValueError) as error:  # the last for a bad offset
        file.close()
        raise ArchiveError(f"it cannot be unpacked: {error}") from error

    def read(size: int) -> bytes:
        try:
            return content.read1(size)
        except EOFError:
            if is_cut:
                return b""
            raise DamagedData("the zip data is damaged (it runs past the end of the file)") from None
        except (BadZipFile, zlib.error, lzma.LZMAError, OSError) as error:  # bz2 raises OSError
            raise DamagedData(f"the zip data is damaged ({error})") from error

    return Content(read, content.close)


def _local_header(file: BinaryIO) -> ZipInfo | None:
    """Leaves the file at the member's data."""
    offset, header = file.tell(), file.read(_LOCAL_HEADER.size)
    if len(header) < _LOCAL_HEADER.size or not header.startswith(_SIGNATURE):
        return None
    flags, method, crc, packed, length, name_length, extra_length = _LOCAL_HEADER.unpack(header)
    entry = ZipInfo(file.read(name_length + extra_length)[:name_length].decode(errors="replace"))
    entry.header_offset, entry.flag_bits, entry.compress_type = offset, flags, method
    entry.compress_size, entry.file_size = packed, length
    if not flags & _SIZES_FOLLOW:
        entry.CRC = crc
    return entry


def _without_directory(file: BinaryIO) -> Iterator[ZipInfo]:
    """The directory is at the end, so a file that is cut short has only the members' own headers."""
    while entry := _local_header(file):
        start = file.tell()
        if entry.compress_type == ZIP_DEFLATED:
            entry.compress_size, entry.file_size = _measure(file)
        elif entry.flag_bits & _SIZES_FOLLOW or entry.compress_size == 0xFFFFFFFF:
            return
        end = file.seek(start + entry.compress_size)
        after = file.read(32)  # the checksum and the sizes, if they follow the data
        if after.startswith(_SIZES_SIGNATURE) and len(after) >= 8:
            entry.CRC = int.from_bytes(after[4:8], "little")
        yield entry
        file.seek(end + max(after.find(_SIGNATURE), 0))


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
