"""Lines for people: each record as it would be sent, or its values between tabs."""

from replay_console.core.batch import Batch
from replay_console.core.serializers.base import Serializer
from replay_console.core.serializers.converting import ConvertingSerializer
from replay_console.core.serializers.values import as_text, json_on_one_line, parts


class TextSerializer(Serializer):
    extensions = (".txt", ".log")
    needs_valid_json = False

    def encode(self, batch: Batch) -> bytes:
        return b"\n".join([*json_on_one_line(batch), b""])

    def encode_alone(self, record: Batch) -> bytes:
        return record.payloads[0]


class TabbedSerializer(ConvertingSerializer[bytes]):
    """What Addax's streamwriter prints."""

    def convert(self, payload: bytes, is_plain: bool) -> bytes:
        if is_plain:
            return payload
        inside = parts(payload)
        values = [payload] if inside is None else inside.values() if isinstance(inside, dict) else inside
        return "\t".join(["NULL" if text is None else text for text in map(as_text, values)]).encode()

    def encode(self, batch: Batch) -> bytes:
        return b"\n".join([*self.converted(batch)[0].values(), b""])
