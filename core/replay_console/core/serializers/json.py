"""JSON lines, and one JSON array. A text record becomes a JSON string."""

from collections.abc import Mapping
from typing import ClassVar

from replay_console.core.batch import Batch
from replay_console.core.serializers.converting import ConvertingSerializer
from replay_console.core.serializers.values import json_on_one_line, one_line
from replay_console.core.system.json_values import dump_json


class JsonLinesSerializer(ConvertingSerializer[bytes]):
    extensions: ClassVar[tuple[str, ...]] = (".jsonl", ".ndjson")
    needs_valid_json: ClassVar[bool] = False

    def convert(self, payload: bytes, is_plain: bool) -> bytes:
        return dump_json(payload.decode()) if is_plain else one_line(payload)

    def screen(self, batch: Batch) -> Mapping[int, str]:
        return self.converted(batch)[1] if any(batch.plain or ()) else {}

    def encode(self, batch: Batch) -> bytes:
        return b"\n".join([*self._lines(batch), b""])

    def _lines(self, batch: Batch) -> list[bytes]:
        return list(self.converted(batch)[0].values()) if any(batch.plain or ()) else json_on_one_line(batch)


class JsonArraySerializer(JsonLinesSerializer):
    """Its state is whether the array has an element yet."""

    extensions = (".json",)
    needs_valid_json = True
    head = b"["
    foot = b"\n]\n"

    def encode(self, batch: Batch) -> bytes:
        before = b",\n" if self.state else b"\n"
        self.state = True
        return before + b",\n".join(self._lines(batch))

    def encode_alone(self, record: Batch) -> bytes:
        return self._lines(record)[0] if any(record.plain or ()) else record.payloads[0]
