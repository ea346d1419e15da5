"""The interface behind --parse and --codec, which give fields to records that are not JSON."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from replay_console.core.batch.fields import map_or


class Decoder(ABC):
    """It must pickle, since batches travel to worker processes and to temporary files."""

    encodes_mapped: ClassVar[bool] = False  # an object that --map gives is encoded, and not sent as JSON

    @abstractmethod
    def decode(self, payloads: Sequence[bytes]) -> tuple[Sequence[bytes], dict[int, str]]:
        """The fields of each payload as JSON; and by index, why a payload has none."""

    @abstractmethod
    def encode(self, payload: bytes, fields: bytes) -> bytes:
        """`payload` with its fields changed to these. Raises ValueError, whose text quotes no value."""


def decoded_one_by_one(
    as_json: Callable[[bytes], bytes], payloads: Sequence[bytes], kind: str
) -> tuple[list[bytes], dict[int, str]]:
    """For `Decoder.decode`. A payload for which `as_json` raises is said not to be of that kind."""
    fields = map_or(as_json, payloads, b"", (ValueError, TypeError, OverflowError, RecursionError))
    errors = {index: f"the payload is not {kind}" for index, text in enumerate(fields) if not text}
    return [text or b"null" for text in fields], errors
