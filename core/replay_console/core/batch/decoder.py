"""The interface behind --parse and --codec, which give fields to records that are not JSON."""

from abc import ABC, abstractmethod
from collections.abc import Sequence


class Decoder(ABC):
    """It must pickle, since batches travel to worker processes and to temporary files."""

    @abstractmethod
    def decode(self, payloads: Sequence[bytes]) -> tuple[Sequence[bytes], dict[int, str]]:
        """The fields of each payload as JSON; and by index, why a payload has none."""

    @abstractmethod
    def encode(self, payload: bytes, fields: bytes) -> bytes:
        """`payload` with its fields changed to these. Raises ValueError, whose text quotes no value."""
