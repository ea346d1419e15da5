"""--codec msgpack."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, msgpack

from replay_console.core.batch.decoder import Decoder, decoded_one_by_one

_decode = msgpack.Decoder().decode
_as_json = msgspec.json.Encoder(
    enc_hook=lambda ext: {"ext": ext.code, "data": b64encode(ext.data).decode()}
).encode


class MessagePack(Decoder):
    encodes_mapped = True

    def decode(self, payloads: Sequence[bytes]) -> tuple[Sequence[bytes], dict[int, str]]:
        return decoded_one_by_one(lambda payload: _as_json(_decode(payload)), payloads, "MessagePack")

    def encode(self, payload: bytes, fields: bytes) -> bytes:
        try:
            return msgpack.encode(_merged(Raw(payload), msgspec.json.decode(fields)))
        except (ValueError, OverflowError, RecursionError):
            raise ValueError("the changed record cannot be written as MessagePack") from None


def _merged(raw: Raw | None, new: Any) -> Any:
    """What has not changed keeps its bytes. Binary values, times and number keys keep their types."""
    if raw is None:
        return new
    old = _decode(raw)
    if _as_json(old) == _as_json(new):
        return raw
    if isinstance(old, dict) and isinstance(new, dict):
        members = msgpack.decode(raw, type=dict[Any, Raw])
        keys = dict(zip(msgspec.json.decode(_as_json(dict.fromkeys(members))), members, strict=True))
        return {keys.get(name, name): _merged(members.get(keys.get(name, name)), new[name]) for name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(_merged, msgpack.decode(raw, type=list[Raw]), new))
    if isinstance(old, bytes | datetime) and isinstance(new, str):
        return msgspec.convert(new, type(old))
    return new
