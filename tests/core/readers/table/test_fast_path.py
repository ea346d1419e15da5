import random

import pytest

from replay_console.core.readers.table.columns import Columns
from replay_console.core.readers.table.cutter import Piece, RowBlock
from replay_console.core.readers.table.dialect import Dialect
from replay_console.core.readers.table.fast_path import convert_plain_rows
from replay_console.core.readers.table.records import Table, parsed, table_records

CELLS = [
    "",
    "",
    "a",
    "é字",
    " ",
    "%b",
    "\\",
    "\x01",
    "\x7f",
    "NA",
    'a"b"',
    'a"',
    '""',
    '"q"',
    '"q,\t"',
    '"""a"""',
]


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize("keys", [None, ("a", 'b"%', "é")])
def test_the_fast_path_gives_what_parsing_does(delimiter, keys):
    rng, taken = random.Random(3), 0
    for _ in range(1500):
        cells = rng.sample([*CELLS, '"x\r\ny"'], 3)
        rows = [delimiter.join(rng.choices(cells, k=rng.choice([3, 3, 3, 3, 0, 1, 4]))) for _ in range(5)]
        ending = rng.choice(["\n", "\r\n", "\r"])
        piece = Piece(ending.join([*rows, rng.choice(["", "z"])]).encode(), 7)
        columns = Columns(keys=keys, null=rng.choice([None, None, "NA", ""]), as_addax=rng.random() < 0.3)
        table = Table(Dialect(delimiter), columns, b"")
        quick, plain = table_records(table, RowBlock([piece], None)), parsed(table, [piece])
        assert (quick.payloads, list(quick.lines), quick.errors) == (
            plain.payloads,
            plain.lines,
            plain.errors,
        )
        taken += bool(convert_plain_rows(piece, table.dialect, columns).payloads)
    assert taken > 150
