"""How one table is written, and how its text is split into cells."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import repeat

from msgspec import Struct
from msgspec.structs import replace

WHOLE_LINE = "\n"
FIELDS_LINE = re.compile(r"#fields(?::[ \t]*|\t)(.*\S)", re.IGNORECASE)  # as web servers and Zeek write it
NUMBER_OR_DATE = re.compile(r"\s*[-+]?[.,]?\d[\d\s.,:/TZ+-]*")
DAY_MONTH_YEAR = r"\d\d?[- ][A-Za-z]{3}[- ]\d{2,4}"  # as in 31 Jan 2024
DATE_OR_TIME = re.compile(rf"\d([-/.])\d\d?\1\d|\d:\d\d|{DAY_MONTH_YEAR}")

# Decoded text never holds these surrogates, so they can stand for other characters for a while.
_PLACEHOLDER = "\ud800"
_ESCAPED = "\ud801\ud802\ud803"


class Dialect(Struct, frozen=True, omit_defaults=True):
    """It is stored in each mark, so a resumed file is read the same way."""

    delimiter: str
    padded: bool = False  # spaces follow each delimiter
    top: int = 0  # lines above the table
    width: int = 0  # cells in its first row
    escape: str = ""
    no_quotes: bool = False  # a quote is ordinary text everywhere
    loose_quotes: bool = False  # a quote is ordinary text in lines that only fit the header that way
    comments: bool = False  # the file starts with comment lines
    fields: str = ""  # the latest `#Fields:` line, which takes the place of a header
    ragged: bool = False  # rows that are shorter than the header are usual
    units: str = ""  # the rows below the header that hold units or the like, or only underline the names

    @property
    def has_quoting(self) -> bool:
        return not self.no_quotes and self.delimiter != WHOLE_LINE

    @property
    def unit_lines(self) -> int:
        return len(self.units.split("\n")) if self.units else 0

    @property
    def field_names(self) -> list[str]:
        """Some logs put spaces between the names, and tabs between the cells."""
        names = FIELDS_LINE.findall(self.fields)[0]
        return self.split(names)[0][0] if self.delimiter in names else names.split()

    @property
    def escapable(self) -> tuple[str, str, str]:
        return self.escape, '"', self.delimiter

    def split(self, text: str) -> tuple[list[list[str]], Sequence[int]]:
        """The rows of `text`, and the count of lines before each. An empty line may have no cell or one."""
        if self.escape and self.escape in text:
            return self._split_escaped(text)
        if self.delimiter != WHOLE_LINE and (self.padded or ('"' in text and not self.no_quotes)):
            return self._split_quoted(text)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        rows = list(map(str.split, text.removesuffix("\n").split("\n"), repeat(self.delimiter)))
        return rows, range(len(rows))

    def split_loosely(self, lines: Sequence[str]) -> list[list[str]] | None:
        """The cells with quotes as ordinary text, if that gives each line as many cells as the header."""
        rows = [line.rstrip("\r\n").split(self.delimiter) for line in lines]
        return rows if rows and all(len(row) == self.width or row == [""] for row in rows) else None

    def _split_escaped(self, text: str) -> tuple[list[list[str]], Sequence[int]]:
        for character, placeholder in zip(self.escapable, _ESCAPED, strict=True):
            text = text.replace(self.escape + character, placeholder)
        rows, starts = replace(self, escape="").split(text)
        restored = dict(zip(map(ord, _ESCAPED), self.escapable, strict=True))
        return [
            [cell if cell.isascii() else cell.translate(restored) for cell in row] for row in rows
        ], starts

    def _split_quoted(self, text: str) -> tuple[list[list[str]], Sequence[int]]:
        delimiter = self.delimiter
        if len(delimiter) > 1:  # the csv module takes one character
            rows, starts = replace(self, delimiter=_PLACEHOLDER).split(text.replace(delimiter, _PLACEHOLDER))
            return [[cell.replace(_PLACEHOLDER, delimiter) for cell in row] for row in rows], starts
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # our own limit is applied earlier
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_NONE if self.no_quotes else csv.QUOTE_MINIMAL,
        )
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        return rows, ends[:-1]
