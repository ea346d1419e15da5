"""Writes logfmt."""

import json
from collections.abc import Mapping

from replay_console.core.batch import Batch
from replay_console.core.serializers.base import Serializer


class LogfmtSerializer(Serializer):
    extensions = (".logfmt",)

    def screen(self, batch: Batch) -> Mapping[int, str]:
        return {
            index: "logfmt holds only JSON objects"
            for index, payload in enumerate(batch.payloads)
            if (batch.plain and batch.plain[index]) or not payload.lstrip().startswith(b"{")
        }

    def encode(self, batch: Batch) -> bytes:
        return "".join(map(_line, batch.payloads)).encode()


def _line(payload: bytes) -> str:
    return " ".join(f"{key}={json.dumps(value)}" for key, value in json.loads(payload).items()) + "\n"
