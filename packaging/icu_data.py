"""Cuts Qt's Unicode data on Linux, 32 MB, down to what sorts the names in a file dialog."""

import struct
import subprocess
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

# Qt has its own data for locales and line breaks, and the window names no time zone or old encoding.
_KEPT = (b"coll/", b"cnvalias.icu", b"keyTypeData.res", b"likelySubtags.res", b"nfkc.nrm", b"pool.res")
_ALIGNMENT = 16
_ENTRY = struct.Struct("=II")  # where an item's name and its content start, counted from the header's end


def trim_icu_data(library: Path) -> None:
    """The library holds no code: only one symbol, which is an ICU package."""
    symbol = f"icudt{library.suffix[1:]}_dat"
    with TemporaryDirectory() as folder:
        package = Path(folder, "package")
        subprocess.run(["objcopy", "-O", "binary", "--only-section=.rodata", library, package], check=True)
        package.write_bytes(_trimmed(package.read_bytes()))
        source = f'.section .rodata\n.balign {_ALIGNMENT}\n.globl {symbol}\n{symbol}: .incbin "package"\n'
        subprocess.run(["as", "--noexecstack"], input=source, text=True, cwd=folder, check=True)
        link = ["ld", "-shared", "-soname", library.name, "-o", library, "a.out"]
        subprocess.run(link, cwd=folder, check=True)


def _trimmed(package: bytes) -> bytes:
    """A package is a header, a count, an entry for each item, the items' names, and their contents."""
    if package[12:16] != b"CmnD":
        raise SystemExit("Qt's Unicode data is not an ICU package")
    (header_size,) = struct.unpack_from("=H", package)
    body = package[header_size:]
    (count,) = struct.unpack_from("=I", body)
    entries = [*_ENTRY.iter_unpack(body[4 : 4 + count * _ENTRY.size]), (0, len(body))]
    items = {
        body[name : body.index(0, name) + 1]: body[start:end] for (name, start), (_, end) in pairwise(entries)
    }
    kept = {name: content for name, content in items.items() if name.partition(b"/")[2].startswith(_KEPT)}

    table, rest = struct.pack("=I", len(kept)), bytearray(b"".join(kept))
    name_start = rest_start = 4 + len(kept) * _ENTRY.size
    for name, content in kept.items():
        rest += bytes(-(rest_start + len(rest)) % _ALIGNMENT)
        table += _ENTRY.pack(name_start, rest_start + len(rest))
        name_start += len(name)
        rest += content
    return package[:header_size] + table + rest
