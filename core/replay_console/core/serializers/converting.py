"""The base of the formats that must convert a record to find out whether they can hold it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Generic, TypeVar

from replay_console.core.batch import Batch
from replay_console.core.serializers.base import Serializer

T = TypeVar("T")


def with_fields_for_binary(batch: Batch) -> Batch:
    """For where only text will do: the payloads that --codec has read are replaced by their fields."""
    if batch and batch.fields and (decoder := batch.origins[0].decoder) and decoder.encodes_mapped:
        return replace(batch, payloads=batch.fields, fields=None, plain=None)
    return batch


class ConvertingSerializer(Serializer, Generic[T]):
    _payloads: Sequence[bytes] | None = None  # of the last batch, so that each record is converted once

    @abstractmethod
    def convert(self, payload: bytes, is_plain: bool) -> T:
        """Raises ValueError for a record that does not fit."""

    def screen(self, batch: Batch) -> Mapping[int, str]:
        return self.converted(batch)[1]

    def converted(self, batch: Batch) -> tuple[dict[int, T], dict[int, str]]:
        """By index: the converted records, and why each of the others could not be converted."""
        batch = with_fields_for_binary(batch)
        if batch.payloads is not self._payloads:
            converted, errors = {}, {}
            for index, row in enumerate(zip(batch.payloads, batch.plain or repeat(False), strict=False)):
                try:
                    converted[index] = self.convert(*row)
                except UnicodeError:
                    errors[index] = "it is not Unicode text; --out-format text writes any bytes"
                except RecursionError:
                    errors[index] = "it is nested too deeply"
                except ValueError as error:
                    errors[index] = str(error)
            self._payloads, self._result = batch.payloads, (converted, errors)
        return self._result
