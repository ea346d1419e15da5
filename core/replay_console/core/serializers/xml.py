"""XML, as the inverse of how it is read: `@name` is an attribute, `#text` is text, an array repeats."""

import re
from functools import lru_cache

from replay_console.core.batch import Batch
from replay_console.core.serializers.converting import ConvertingSerializer
from replay_console.core.serializers.values import Value, as_text, parts

_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_ATTRIBUTE = _TEXT | str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})
_needs_escapes = re.compile(r"[&<>\r]").search
_forbidden = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]").search

# Letters that every edition of XML 1.0 takes in a name: Latin, Greek, Cyrillic, kana, Han and Hangul.
_LETTERS = "A-Za-zÀ-ÖØ-öø-ıĴ-ľŁ-ňŊ-žΆΈ-ΊΌΎ-ΡΣ-ώЁ-ЌЎ-яё-ќぁ-ゔァ-ヺ一-龥가-힣"
_NOT_IN_A_NAME = re.compile(rf"^[^_{_LETTERS}]|[^-._0-9{_LETTERS}]|_(?=x[0-9A-F]*_)|^x(?=mlns$)")


class XmlSerializer(ConvertingSerializer[str]):
    extensions = (".xml",)
    head = b'<?xml version="1.0" encoding="UTF-8"?>\n<records>\n'
    foot = b"</records>\n"

    def convert(self, payload: bytes, is_plain: bool) -> str:
        element = (
            f"<record>{_escaped(payload.decode())}</record>" if is_plain else _element("record", payload)
        )
        if character := _forbidden(element):
            raise ValueError(f"XML cannot hold the character U+{ord(character[0]):04X}")
        return element

    def encode(self, batch: Batch) -> bytes:
        return "\n".join([*self.converted(batch)[0].values(), ""]).encode()


def _element(name: str, value: Value, *, repeats: bool = False) -> str:
    """With `repeats` an array becomes one such element for each item. One frame for each level of nesting."""
    inside = parts(value)
    if inside is None:
        text = as_text(value)
        return f"<{name}/>" if text is None else f"<{name}>{_escaped(text)}</{name}>"
    attributes, content = "", []
    if isinstance(inside, list):
        for item in inside:
            content.append(_element(name if repeats else "item", item))
        if repeats and inside:
            return "".join(content)
    else:
        for key, member in inside.items():
            if key == "#text" and parts(member) is None:
                content.append(_escaped(as_text(member) or ""))
            elif key.startswith("@") and parts(member) is None:
                attributes += f' {_name(key[1:])}="{(as_text(member) or "").translate(_ATTRIBUTE)}"'
            else:
                content.append(_element(_name(key), member, repeats=True))
    return f"<{name}{attributes}>{''.join(content)}</{name}>"


def _escaped(text: str) -> str:
    return text.translate(_TEXT) if _needs_escapes(text) else text


@lru_cache(maxsize=1024)
def _name(key: str) -> str:
    """Spells what a name cannot hold as `_x0020_`, as SQL/XML does, so that different keys stay different."""
    return _NOT_IN_A_NAME.sub(lambda match: f"_x{ord(match[0]):04X}_", key) or "_x_"
