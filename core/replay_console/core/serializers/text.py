"""Lines for people: each record as it would be sent, or its values between tabs."""

from collections.abc import Mapping
from typing import Any

from replay_console.core.batch import Batch
from replay_console.core.serializers.base import Serializer
from replay_console.core.serializers.converter import Converter
from replay_console.core.serializers.values import as_text, json_on_one_line, parts


class TextSerializer(Serializer):
    extensions = (".txt", ".log")

    def encode(self, batch: Batch) -> bytes:
        return b"\n".join([*json_on_one_line(batch), b""])

    def encode_alone(self, record: Batch) -> bytes:
        return record.payloads[0]


class TabbedSerializer(Serializer):
    """What Addax's streamwriter prints."""

    def __init__(self, state: Any = None, *, can_revise: bool = False) -> None:
        super().__init__(state, can_revise=can_revise)
        self._convert = Converter(_tabbed)

    def screen(self, batch: Batch) -> Mapping[int, str]:
        return self._convert(batch)[1]

    def encode(self, batch: Batch) -> bytes:
        return b"\n".join([*self._convert(batch)[0].values(), b""])


def _tabbed(payload: bytes, is_plain: bool) -> bytes:
    if is_plain:
        return payload
    inside = parts(payload)
    values = [payload] if inside is None else inside.values() if isinstance(inside, dict) else inside
    return "\t".join(["NULL" if text is None else text for text in map(as_text, values)]).encode()
