"""Tells whether a cell is the sum of a column."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

_AMOUNT = re.compile(r"-?\d{1,20}(?:\.\d{1,9})?")
_DECORATION = re.compile(r"[\s'$€£¥%]")
_MANY_ROWS = 100


def is_sum(cell: str, column: Sequence[str]) -> bool:
    """Amounts with decimals may each have been rounded."""
    for total, *parts in _readings(cell, column):
        places = max(-int(part.as_tuple().exponent) for part in parts)
        rounding = Decimal(len(parts) + 1).scaleb(-places) / 2 if places > 1 else 0
        if len(parts) > 1 and total != 0 and abs(total - sum(parts)) <= rounding:
            return True
    return False


def exceeds_sum(cell: str, start: Sequence[str]) -> bool:
    """For a long column, of which only the `start` is known. One that only rises may be a counter."""
    return any(
        len(parts) >= _MANY_ROWS and min(parts) >= 0 and total > sum(parts) > 0 and parts != sorted(parts)
        for total, *parts in _readings(cell, start)
    )


def _readings(cell: str, column: Sequence[str]) -> Iterator[list[Decimal]]:
    """The cell and then the column, with a decimal point and with a decimal comma, where those fit."""
    texts = [_DECORATION.sub("", text) for text in (cell, *column) if text]
    for thousands, point in (",.", ".,"):
        amounts = [re.sub(rf"[{thousands}](?=\d\d\d)", "", text).replace(point, ".") for text in texts]
        if len(amounts) > 1 and all(map(_AMOUNT.fullmatch, amounts)):
            yield list(map(Decimal, amounts))
