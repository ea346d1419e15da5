"""The stage for --mask. It runs on each batch as it is read, before anything can show or store it."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from itertools import accumulate, chain, compress, repeat
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from msgspec import json, structs

from replay_console.core.batch import Batch
from replay_console.core.batch.fields import map_or
from replay_console.core.batch.raw_json import members_of
from replay_console.core.errors import JobError
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.stages.base import Stage
from replay_console.core.stages.masking.locating import Locator
from replay_console.core.stages.values import TABLES
from replay_console.core.system.workers import Workers

if TYPE_CHECKING:
    from replay_console.core.stages.masking.pseudonyms import Pseudonyms

KEY_VARIABLE = "REPLAY_MASK_KEY"
MOST_HELD_RECORDS, MOST_HELD_BYTES = 10_000, 16 * 1024 * 1024
_NOT_JSON = "it is not JSON, so it cannot be masked; --parse and --codec give other records fields"

_UNREADABLE = "it cannot be read, so it cannot be masked; `replay-console inspect` tells why"
_NOT_UNICODE = "it holds text that is not valid Unicode, so it cannot be masked"
_QUOTED = re.compile(r"""(?<!\w)b?['"].*['"]""", re.DOTALL)
_HEADER_LINE = re.compile(rb"(?m)^([^:\r\n]+)(:[ \t]*)([^\r\n]*)")
_REPEATED = re.compile(r"(.+)_\d+", re.DOTALL)
_CASES = (bytes.upper, bytes.lower)
_SUBJECT_MARKS = re.compile(r"[%.*>$ ]")
_ENCODINGS: list[Callable[[str], str]] = [
    partial(_SUBJECT_MARKS.sub, lambda mark: f"%{ord(mark[0]):02X}"),  # as our own templates do
    partial(quote, safe=""),
    lambda text: quote(text, safe="").replace(".", "%2E"),
    str,
]


class Masked(NamedTuple):
    documents: list[bytes]
    subjects: list[bytes | None] | None
    headers: list[bytes] | None
    errors: dict[int, str]  # these rows are left empty


class Mask(Stage):
    def __init__(self, job: Job, secrets: Secrets | None = None) -> None:
        """Raises JobError."""
        given = [name.strip() for names in job.mask for name in names.split(",")]
        self._names = [name.removesuffix("?") for name in given]
        self._required = [name for name in given if not name.endswith("?")]
        if not all(self._names):
            raise JobError("--mask needs fields, as in email,card.number", "mask")
        if (job.parse or "").lower() == "clf" and "path" in map(str.lower, self._names):
            self._names.append("request")  # a malformed one holds its path, and has no such field
        self._check_against(job)
        self._locator = Locator(self._names)
        self._header_names = {name.lower().encode(): name for name in self._names}
        self._keeps_real_values = job.where is not None and not job.sort
        self.given_key = (secrets and secrets.mask_key) or os.environ.get(KEY_VARIABLE) or None
        self.drawn_key: str | None = None

    def _check_against(self, job: Job) -> None:
        stamps = [job.timestamp, *job.timestamp.split(",")] if job.timestamp else []  # as in Date,Time
        for name in self._names:
            steps = re.escape(name).replace(r"\*", "[^.]*")
            if any(re.match(rf"(?i){steps}(?:\.|$)", stamp.strip()) for stamp in stamps):
                raise JobError(f"--mask {name} would leave the stamp in the timing; use --retime", "mask")
            words = "|".join(map(re.escape, name.split(".")))
            if job.sort and re.search(rf"(?i)\b(?:{words})\b|\$text", job.where or ""):
                cause = "its real values would go to a temporary file; filter first, and then sort the result"
                raise JobError(f"with --sort, --where cannot read the masked field {name}: {cause}", "where")

    def use_drawn_key(self, key: str) -> None:
        """A key that the user gave still wins."""
        self.drawn_key = None if self.given_key else key
        vars(self).pop("_pseudonyms", None)

    @property
    def key_digest(self) -> str:
        """Enough to notice that a resumed run has another key."""
        key = self.given_key
        return "drawn" if key is None else sha256(key.encode(errors="surrogateescape")).hexdigest()[:6]

    @cached_property
    def _pseudonyms(self) -> "Pseudonyms":
        from multiprocessing import current_process

        from replay_console.core.stages.masking.pseudonyms import Pseudonyms

        # Outside a run, this random key makes the window's processes agree, since they inherit it.
        return Pseudonyms(self.given_key or self.drawn_key or current_process().authkey.hex())

    @property
    def unseen(self) -> list[str]:
        """The fields that must be in some record, and have not been in any so far."""
        return [name for name in self._required if name not in self._locator.seen]

    def refusal(self, records: str = "record") -> JobError:
        name = self.unseen[0]
        advice = f"`replay-console inspect` lists fields, and text needs --parse. '{name}?' allows none"
        return JobError(f"--mask {name}: no {records} has this field. {advice}", "mask")

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        """Holds records back until each field has been seen, so that a misspelled one lets nothing out."""
        held: list[Batch] = []
        for batch in batches:
            if self.unseen and (batch or batch.failures or held):
                notes = [] if held else [Note(f"Waiting for a record that has {self.unseen[0]}, to mask it.")]
                held += [batch] if batch or batch.failures or batch.reports else []
                count = sum(len(one) + len(one.failures) for one in held)
                if count > MOST_HELD_RECORDS or sum(one.size for one in held) > MOST_HELD_BYTES:
                    raise self.refusal("record so far")
                yield Batch(reports=[*notes])
            else:
                yield from (*held, batch)
                held = []
        if held:
            raise self.refusal()

    def hide(self, message: str) -> str:
        """A reader's message without whatever it quotes from the file."""
        return _QUOTED.sub("(not shown, because of --mask)", message)

    def masked(self, batch: Batch) -> Batch:
        """Every row keeps its place. One that cannot be masked has an error, and no bytes."""
        if not batch:
            return batch
        errors = dict.fromkeys(compress(range(len(batch)), batch.errors or ()), _UNREADABLE)
        if batch.fields is None:
            plain = compress(range(len(batch)), batch.plain or ())
            errors = {row: _NOT_JSON for row in plain if batch.payloads[row]} | errors
        repeats = self._repeated_columns(batch, errors) if batch.origins[0].format in TABLES else ()
        masked = self.messages(batch.documents, batch.subjects, batch.headers, errors, repeats)
        payloads, errors = masked.documents, masked.errors
        if batch.fields is not None:
            payloads = _encoded(batch, masked)
        return replace(
            batch,
            payloads=payloads,
            fields=None if batch.fields is None else masked.documents,
            subjects=masked.subjects,
            headers=masked.headers,
            unmasked=batch.documents if self._keeps_real_values else None,
            errors=list(map(errors.get, range(len(batch)))) if errors else None,
            origins=[structs.replace(batch.origins[0], prologue=b"")] * len(batch)
            if errors
            else batch.origins,
        )

    def _repeated_columns(self, batch: Batch, errors: dict[int, str]) -> list[str]:
        """A table's second `email` column has the key `email_2`, which its header does not hold."""
        first = [batch.documents[row] for row in range(min(len(errors) + 1, len(batch))) if row not in errors]
        names, header = {name.casefold() for name in self._names}, batch.origins[0].prologue
        return [
            key
            for members in map_or(members_of, first[:1], {})
            for key in members
            if (repeat := _REPEATED.fullmatch(key)) and repeat[1].casefold() in names
            if key.encode() not in header
        ]

    def messages(
        self,
        documents: Sequence[bytes],
        subjects: Sequence[bytes | None] | None,
        headers: Sequence[bytes] | None,
        errors: dict[int, str],
        more_names: Sequence[str] = (),
    ) -> Masked:
        """Each document is valid JSON or empty, except those that have `errors`."""
        masked = Masked(
            list(documents) if errors else [],
            None if subjects is None else list(subjects),
            None if headers is None else list(headers),
            errors,
        )
        for row in errors:
            _empty(masked, row)
        try:
            pieces = self._locator.split(masked.documents or documents, more_names)
            real = pieces[1::2]
            pieces[1::2] = self._pseudonyms.of_values(real)
            if subjects is not None or headers is not None:
                self._mask_envelopes(masked, pieces, real)
        except ValueError:
            bad = [
                row
                for row in range(len(documents))
                if row not in errors
                and (
                    len(documents) == 1
                    or self.messages(
                        [documents[row]], None, headers and [headers[row]], {}, more_names
                    ).errors
                )
            ]
            errors = errors | dict.fromkeys(bad, _NOT_UNICODE)
            return self.messages(documents, subjects, headers, errors, more_names)
        return masked._replace(documents=b"".join(pieces).split(b"\0"))

    def _mask_envelopes(self, masked: Masked, pieces: list[bytes], real: list[bytes]) -> None:
        """A captured subject or header may repeat a masked value, and a header may be named as a field."""
        changes: dict[int, dict[bytes, bytes]] = defaultdict(dict)
        rows = accumulate(map(bytes.count, pieces[::2], repeat(b"\0")))
        in_payloads = zip(rows, real, pieces[1::2], strict=False)
        for row, old, new in chain(in_payloads, self._in_headers(masked.headers or ())):
            if old != new and old != b"true":
                changes[row] |= _spellings(old, new)
        for row, exact in changes.items():
            spellings = {case(old): case(new) for old, new in exact.items() for case in _CASES} | exact
            if masked.subjects is not None and (subject := masked.subjects[row]):
                masked.subjects[row] = _replaced(subject, spellings)
            if masked.headers is not None and (lines := masked.headers[row]):
                masked.headers[row] = _HEADER_LINE.sub(partial(_header, spellings), lines)

    def _in_headers(self, headers: Sequence[bytes]) -> Iterator[tuple[int, bytes, bytes]]:
        """For each header that is named as a field: its row, its value and the pseudonym, both in JSON."""
        found = []
        for row, lines in filter(itemgetter(1), enumerate(headers)):
            for name, _, value in _HEADER_LINE.findall(lines):
                if field := self._header_names.get(name.lower()):
                    self._locator.seen.add(field)
                    found.append((row, json.encode(value.strip().decode())))
        pseudonyms = self._pseudonyms.of_values([value for _, value in found])
        return ((row, old, new) for (row, old), new in zip(found, pseudonyms, strict=True))


def _header(spellings: dict[bytes, bytes], line: re.Match[bytes]) -> bytes:
    return line[1] + line[2] + _replaced(line[3], spellings)


def _empty(masked: Masked, row: int) -> None:
    masked.documents[row] = b""
    if masked.subjects is not None:
        masked.subjects[row] = None
    if masked.headers is not None:
        masked.headers[row] = b""


def _encoded(batch: Batch, masked: Masked) -> list[bytes]:
    """The payloads of records whose fields came from --parse or --codec."""
    payloads, decoder = list(batch.payloads), batch.origins[0].decoder
    assert decoder is not None
    for row, (old, new) in enumerate(zip(batch.documents, masked.documents, strict=True)):
        try:
            if new != old and row not in masked.errors:
                payloads[row] = decoder.encode(payloads[row], new)
        except ValueError as error:
            masked.errors[row] = f"it cannot be masked: {error}"
    # Two fields may cover the same bytes, as a request does its path, so all are read again.
    fields, errors = decoder.decode(payloads)
    masked.documents[:] = fields
    for row in errors:
        masked.errors.setdefault(row, "it cannot be read again once it is masked")
    for row in masked.errors:
        payloads[row] = b""
        _empty(masked, row)
    return payloads


def _spellings(old: bytes, new: bytes) -> dict[bytes, bytes]:
    """How a JSON value may stand in a subject or a header, and what takes its place."""
    texts = [json.decode(one, type=str) if one[:1] == b'"' else one.decode() for one in (old, new)]
    ways = _ENCODINGS[-1:] if texts[0].isascii() and texts[0].isalnum() else _ENCODINGS
    return {way(texts[0]).encode(): way(texts[1]).encode() for way in ways}


def _replaced(text: bytes, spellings: dict[bytes, bytes]) -> bytes:
    """Only where a value is not part of a longer word. Of two that overlap, the longer wins."""
    found = []
    for old in spellings:
        start = text.find(old)
        while start >= 0:
            end = start + len(old)
            if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                found.append((start, -end, old))
            start = text.find(old, start + 1)
    pieces: list[bytes] = []
    done = 0
    for start, negated_end, old in sorted(found):
        if start >= done:
            pieces += text[done:start], spellings[old]
            done = -negated_end
    return b"".join([*pieces, text[done:]]) if found else text
