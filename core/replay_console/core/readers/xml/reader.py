"""XML: each of the root's children, or each selected element, is a JSON object."""

from collections.abc import Iterator
from functools import partial

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.job.model import Job
from replay_console.core.readers.base import TABLE_OPTIONS, Deferred, Reader, Records
from replay_console.core.readers.xml.cutter import ElementCutter, Elements, has_many_roots
from replay_console.core.readers.xml.fast_path import by_shape
from replay_console.core.readers.xml.outer_markup import WRAPPER, OuterMarkup
from replay_console.core.readers.xml.path import ElementPath
from replay_console.core.readers.xml.prolog import Doctype, apply_declared_encoding, read_prolog
from replay_console.core.readers.xml.values import converted
from replay_console.core.system.units import format_size

_MOST_EXPANDED = 1024 * 1024  # bytes in one block, once its entities are expanded
_LONGEST_FIRST_ROOT = 256 * 1024
_NO_ROOT = "it has no single root, so each top element is a record; --select '/*/*' sends their children"


class XmlReader(Reader):
    extensions = (".xml", ".gpx", ".kml", ".rss", ".atom", ".osm", ".tcx")

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("record_start", *TABLE_OPTIONS, reading="XML")
        self._path = ElementPath(job.select)

    def read(self, stream: Stream, start: Mark) -> Iterator[Records | Deferred]:
        if self.job.encoding is None:
            yield from apply_declared_encoding(stream)
        found = yield from read_prolog(stream)
        if found is None:
            return
        prolog, doctype = found
        is_dead_letter = stream.head(len(WRAPPER) + 1)[0] == f"<{WRAPPER}".encode()
        path = ElementPath(None) if is_dead_letter else self._path
        is_default = self.job.select is None and not is_dead_letter
        may_lack_root = is_default and not self.as_first_release and not start.state
        if may_lack_root and (start.offset or has_many_roots(stream.head(_LONGEST_FIRST_ROOT)[0])):
            path = ElementPath("/*")
            yield Records(notes=[_NO_ROOT] * (not start.offset))
        for _ in stream.skip_to(start.offset):
            yield Records()
        cutter = ElementCutter(
            stream,
            start.line if start.offset else prolog.count(b"\n") + 1,
            OuterMarkup(prolog, doctype, start.state or [], has_one_root=is_default),
            path,
            self.max_record_size,
        )
        has_records = start.offset > 0
        for elements in cutter.blocks():
            if not elements.markup:
                yield Records()
                continue
            has_records = True
            for part in [elements] if doctype is None else self._within_limits(elements, doctype):
                yield partial(xml_records, part)
        if not has_records and self.job.select is None:
            yield Records(notes=["its root has no children; to send the root itself, give --select '/*'"])

    def _within_limits(self, elements: Elements, doctype: Doctype) -> Iterator[Elements]:
        """Fails records whose entities expand too far, and splits the block by expanded size."""
        part, held = Elements(elements.opening), 0.0
        for index, markup in enumerate(elements.markup):
            if held > _MOST_EXPANDED:
                yield part
                part, held = Elements(elements.opening), 0.0
            error = elements.errors.get(index)
            try:
                if (size := doctype.expanded_size(markup)) > self.max_record_size:
                    error = (
                        f"its entities expand to over {format_size(self.max_record_size)} (--max-record-size)"
                    )
            except LookupError as unknown:
                error = str(unknown)
            if error:
                part.errors[len(part.markup)] = error
            else:
                held += size
            part.markup.append(markup)
            part.lines.append(elements.lines[index])
        part.end = elements.end
        yield part


def xml_records(elements: Elements) -> Records:
    markup, errors = elements.markup, elements.errors
    # A declared attribute may have its spaces folded, which a shape would not see.
    can_change_values = b"<!ATTLIST" in elements.opening
    shaped = [None] * len(markup) if can_change_values else by_shape(elements.opening, markup)
    payloads = [payload or record for payload, record in zip(shaped, markup, strict=True)]
    for index in errors:
        payloads[index] = markup[index]
    left = [index for index, payload in enumerate(shaped) if payload is None and index not in errors]
    for index, result in zip(left, converted(elements.opening, map(markup.__getitem__, left)), strict=True):
        if isinstance(result, str):
            errors[index] = result
        else:
            payloads[index] = result
    return Records(
        payloads=payloads, lines=elements.lines, errors=errors, end=elements.end, prologue=elements.opening
    )
