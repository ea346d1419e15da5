"""Turns the cells of a typed column into JSON values. Numbers never pass through a float."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from msgspec import Raw, Struct

from replay_console.core.job.addax_settings import CellType
from replay_console.core.readers.table.cell_dates import Dates, date_converter

_JSON_NUMBERS = {
    "long": re.compile(r"0|-?[1-9][0-9]*"),
    "double": re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"),
}
_NUMBER = re.compile(r"(?:\+|(-))?(?=\.?[0-9])([0-9]*+)\.?([0-9]*+)([eE][-+]?[0-9]{1,3})?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_BOOLS = {"true": True, "false": False}
_SHOWN = 40  # characters of a cell, in a message


class Typed(Struct, frozen=True):
    """The type of one column."""

    kind: CellType
    dates: Dates = Dates()
    lenient: bool = True  # an empty cell is null, and a decimal comma is read

    def values(self, cells: Iterable[str | None], errors: dict[int, str]) -> list[Any]:
        """A cell that does not fit gives None, and adds its cause to `errors`."""
        if self.kind == "string":
            return list(cells)
        convert = self._converter()

        def value(index: int, cell: str | None) -> Any:
            if cell is None or (self.lenient and not cell.strip()):
                return None
            try:
                return convert(cell.strip())
            except ValueError as error:
                errors[index] = f"{cell[:_SHOWN]!r}{'...' * (len(cell) > _SHOWN)} {error}"

        if self.kind not in _JSON_NUMBERS:
            return [value(index, cell) for index, cell in enumerate(cells)]
        is_json = _JSON_NUMBERS[self.kind].fullmatch
        return [Raw(cell) if cell and is_json(cell) else value(at, cell) for at, cell in enumerate(cells)]

    def _converter(self) -> Callable[[str], Any]:
        if self.kind == "date":
            return date_converter(self.dates)
        return {"long": self._long, "double": self._double, "bool": _bool}[self.kind]

    def _long(self, cell: str) -> Raw:
        whole, _, fraction = f"{Decimal(self._number(cell)):f}".partition(".")
        if fraction.strip("0"):
            raise ValueError("is not a whole number")
        return Raw("0" if whole == "-0" else whole)

    def _double(self, cell: str) -> Raw:
        return Raw(self._number(cell))

    def _number(self, cell: str) -> str:
        """The cell as JSON spells it: `+.50` is 0.50."""
        if self.lenient and _THOUSANDS_OR_DECIMALS.fullmatch(cell):
            raise ValueError("has a comma that may mark thousands or decimals; write it with a point or none")
        number = _NUMBER.fullmatch(cell.replace(",", ".") if self.lenient else cell)
        if not number:
            raise ValueError(f"is not a {self.kind}")
        sign, whole, fraction, exponent = number.groups("")
        return f"{sign}{whole.lstrip('0') or 0}{fraction and '.'}{fraction}{exponent}"


def _bool(cell: str) -> bool:
    if (truth := _BOOLS.get(cell.lower())) is None:
        raise ValueError("is neither true nor false")
    return truth
