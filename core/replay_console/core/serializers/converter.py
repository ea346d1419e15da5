"""For formats that take each record apart, and learn only then whether they can hold it."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Generic, TypeVar

from replay_console.core.batch import Batch

T = TypeVar("T")


class Converter(Generic[T]):
    """Remembers the last batch, so that screening and encoding it convert each record once."""

    def __init__(self, convert: Callable[[bytes, bool], T]) -> None:
        """`convert(payload, is_plain)` raises ValueError for a record that does not fit."""
        self._convert = convert
        self._payloads: Sequence[bytes] | None = None
        self._result: tuple[dict[int, T], dict[int, str]] = ({}, {})

    def __call__(self, batch: Batch) -> tuple[dict[int, T], dict[int, str]]:
        """By index, the converted records, and why each of the others is not."""
        if batch.payloads is not self._payloads:
            converted, errors = {}, {}
            for index, row in enumerate(zip(batch.payloads, batch.plain or repeat(False), strict=False)):
                try:
                    converted[index] = self._convert(*row)
                except UnicodeError:
                    errors[index] = "it is not Unicode text; --out-format text writes any bytes"
                except RecursionError:
                    errors[index] = "it is nested too deeply"
                except ValueError as error:
                    errors[index] = str(error)
            self._payloads, self._result = batch.payloads, (converted, errors)
        return self._result
