"""Turns XML elements into JSON."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pyexpat import ExpatError, ParserCreate
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import msgspec

from replay_console.core.readers.xml.outer_markup import DEEPEST, TOO_DEEP
from replay_console.core.readers.xml.prolog import explained

_LARGE = 1024 * 1024
_encode = msgspec.json.Encoder().encode


def converted(opening: bytes, records: Iterable[bytes]) -> Iterator[bytes | str]:
    """For each record its JSON, or else what is wrong with it."""
    parser = None
    for record in records:
        try:
            if parser is None:
                parser, wrapper = _opened(opening)
            if len(record) > _LARGE:
                _check_depth(opening + record)
            parser.feed(record)
            yield _encode(_object(wrapper[0], 1))
            del wrapper[0]
        except ParseError as error:
            parser = None
            yield explained(error.code, record)
        except RecursionError:
            parser = None
            yield TOO_DEEP


def _opened(opening: bytes) -> tuple[XMLParser, Element]:
    """A parser that awaits records, and the element that it adds them to."""
    builder = TreeBuilder()
    top = builder.start("", {})  # gives access to the tree before it is complete
    parser = XMLParser(target=builder, encoding="utf-8")
    parser.feed(opening)
    return parser, top[0]


def _check_depth(markup: bytes) -> None:
    """Raises RecursionError before a tree is built, which for endless nesting would fill the memory."""
    depth = 0

    def step(by: int, *_: object) -> None:
        nonlocal depth
        depth += by
        if depth > DEEPEST + 1:
            raise RecursionError

    parser = ParserCreate("utf-8")
    parser.StartElementHandler, parser.EndElementHandler = partial(step, 1), partial(step, -1)
    with suppress(ExpatError):
        parser.Parse(markup)


def _object(element: Element, depth: int) -> dict[str, Any]:
    if depth > DEEPEST:
        raise RecursionError
    fields: dict[str, Any] = {}
    for name, text in element.items():
        _add(fields, _attribute(name), text)
    texts = element.text or ""
    for child in element:
        name = child.tag
        if "}" in name:
            name = _local(name)
        if tail := child.tail:
            texts += tail
        value = _object(child, depth + 1) if len(child) or child.keys() else child.text or ""
        if name in fields:
            _add(fields, name, value)
        else:
            fields[name] = value
    if texts and (not fields or texts.strip(" \t\r\n")):
        fields["#text"] = texts
    element.clear()  # so that a large record is not held twice
    return fields


def _add(fields: dict[str, Any], name: str, value: Any) -> None:
    if name not in fields:
        fields[name] = value
    elif isinstance(fields[name], list):
        fields[name].append(value)
    else:
        fields[name] = [fields[name], value]


@lru_cache(maxsize=4096)
def _local(name: str) -> str:
    return name.rpartition("}")[2]


@lru_cache(maxsize=4096)
def _attribute(name: str) -> str:
    return f"@{_local(name)}"
