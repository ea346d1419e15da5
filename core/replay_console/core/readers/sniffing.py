"""Tells from a file's first bytes what it holds."""

import re

from replay_console.core.archive.encoding import not_utf8, wide_encoding

JSON_OBJECT = re.compile(rb'[\s\0]*\{\s*["}]')
TEXT_LINES = re.compile(rb"(?:\s|[^{\[\n][^\n]*+\n)*+")  # such as a comment above a file's first JSON line
REMARK = re.compile(rb"\s*(?:#|//|```)")
SKIPPED_REMARKS = "skipped the comment and fence lines, which start with #, // or ```"

_JSON_ARRAY = re.compile(rb'\s*\[\s*([\[{"\]]|[-\d.]+\s*,|$)')
_JSON_LINE = re.compile(
    rb'[\s\0]*(?:\{|\[\s*(?:[\[{"\]]|[-\d.]+\s*[,\]]\s*(?!\s*[^\W\d]))|".*"\s*$|[-\d.e]+\s*$)'
)
_INDENTED_JSON = re.compile(rb'\s*(?:\[\s*\n\s*\{|\{[ \t\r]*\n\s*")')
_UNINDENTED_TEXT = re.compile(rb'\n[^\s{}\[\]"]')
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*+"')
_BINARY_KINDS = {
    rb"PAR1\x15": "a Parquet file; give --format parquet",
    rb"Obj\x01": "an Avro file; give --format avro",
    rb"PK\x03\x04.*?xl/|\xd0\xcf\x11\xe0": "a workbook or another Office file; try --format xlsx",
    rb"PK\x03\x04": "a zip file, which is unpacked only as a file of its own whose name ends in .zip",
    rb".{257}ustar[ \0]": "a tar file, which is unpacked only as a file of its own whose name ends in .tar",
    rb"SQLite format 3\0": "an SQLite database; export its rows as CSV or JSON",
    rb"ARROW1\0|FEA1\0": "an Arrow file; convert it to Parquet",
    rb"ORC[\0-\x1f]": "an ORC file; convert it to Parquet",
    rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n.{4}[M\x1a]": "a packet capture",
    rb"ElfFile\0": "a Windows event log; export it as XML",
    rb"LPKSHHRH": "a systemd journal; export it with journalctl -o json",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\"M\x18|\xff\x06\0\0sNaPpY": "a 7-Zip, RAR, LZ4 or Snappy file; unpack it",
    rb"%PDF-\d": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"\x7fELF": "a program",
}
_BINARY = re.compile(b"|".join(b"(%b)" % signature for signature in _BINARY_KINDS), re.DOTALL)
_NOT_CONTROL = bytes([*range(7, 14), 27, *range(0x1C, 0x100)])


def binary_kind(head: bytes) -> str | None:
    """What the file is, if it is surely not text."""
    if signature := _BINARY.match(head):
        return list(_BINARY_KINDS.values())[(signature.lastindex or 1) - 1]
    start = head[:1024].strip(b"\0")
    # Logs do use a few control characters, such as FIX's separator, but they do not use many kinds of them.
    kinds = set(start.translate(None, _NOT_CONTROL))
    is_binary = len(kinds) > 3 or (kinds and b"\n" not in start and not_utf8(start[:-3]))
    if is_binary and not wide_encoding(head):
        return "binary data; --format raw sends each file as one message"
    return None


def holds_json_lines(head: bytes) -> bool:
    lines = _first_lines(head)
    return 2 * sum(1 for line in lines if JSON_OBJECT.match(line)) >= max(len(lines), 1)


def holds_json_in_a_row(head: bytes) -> bool:
    """Whether it holds JSON that is not one value to a line: indented values, or `{...}{...}`."""
    if _INDENTED_JSON.match(head):
        return not _UNINDENTED_TEXT.search(head)
    if not JSON_OBJECT.match(head):
        return False
    # Within one value, no object follows another without a comma.
    return bool(
        re.search(rb"\}\s*\{", _STRING.sub(b"", head.lstrip().partition(b"\n")[0]).partition(b'"')[0])
    )


def likely_format(head: bytes) -> str | None:
    lines = _first_lines(head)
    if not lines:
        return None
    if holds_json_lines(head) and not re.match(rb"\s*\[|.*(\}\s*\{|[\[{,]\s*$)", lines[0]):
        return "jsonl"
    if head.lstrip().startswith(b"{") or _JSON_ARRAY.match(head):
        return "json"
    if any(map(_JSON_LINE.match, lines)):
        return "jsonl"
    if re.match(rb"\s*<[?!A-Za-z]", head):
        return "xml"
    rows = [re.sub(rb'"[^"]*"', b"", line) for line in lines[:-1] or lines]
    if len(lines) > 1 and not re.search(rb"\d\d:\d\d", rows[0]):  # a time of day starts a log, not a header
        for format, delimiter in (("tsv", b"\t"), ("csv", b","), ("csv", b";")):
            if delimiter in rows[0] and len({row.count(delimiter) for row in rows}) == 1:
                return format
    return "text"


def _first_lines(head: bytes) -> list[bytes]:
    return [line for line in head.splitlines()[:20] if line.strip()]
