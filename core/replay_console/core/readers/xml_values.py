"""Turns XML elements into JSON."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import msgspec

from replay_console.core.readers.xml_outline import DEEPEST, TOO_DEEP
from replay_console.core.readers.xml_prolog import explained

_encode = msgspec.json.Encoder().encode


def converted(opening: bytes, records: Iterable[bytes]) -> Iterator[bytes | str]:
    """For each record its JSON, or else what is wrong with it."""
    parser = None
    for record in records:
        if parser is None:
            builder = TreeBuilder()
            top = builder.start("", {})  # our way to the tree while it grows
            parser = XMLParser(target=builder, encoding="utf-8")
            parser.feed(opening)
            holder = top[0]
        try:
            parser.feed(record)
            yield _encode(_object(holder[0], 1))
            del holder[0]
        except ParseError as error:
            parser = None
            yield explained(error.code, record)
        except RecursionError:
            parser = None
            yield TOO_DEEP


def _object(element: Element, depth: int) -> dict[str, Any]:
    if depth > DEEPEST:
        raise RecursionError
    fields: dict[str, Any] = {}
    for name, text in element.items():
        _add(fields, "@" + _local(name), text)
    texts = element.text or ""
    for child in element:
        name = child.tag
        if "}" in name:
            name = _local(name)
        value = _object(child, depth + 1) if len(child) or child.keys() else child.text or ""
        if name in fields:
            _add(fields, name, value)
        else:
            fields[name] = value
        if tail := child.tail:
            texts += tail
    if texts and (not fields or texts.strip(" \t\r\n")):
        fields["#text"] = texts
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
