"""Parquet beside DuckDB's export to JSON, and --parse clf beside the same log with no fields."""

import sys
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.generate import events
from benchmarks.inputs import SEED, Inputs
from benchmarks.rig import Rig
from benchmarks.throughput import Case

_DISTINCT = 100_000


def _parquet(path: Path, scale: float) -> None:
    import pyarrow
    import pyarrow.parquet

    count = max(int(5_000_000 * scale), 1)
    table = pyarrow.Table.from_pylist(list(events(min(count, _DISTINCT), 10, SEED)))
    table = table.set_column(1, "ts", table["ts"].cast(pyarrow.timestamp("ms", "UTC")))
    with pyarrow.parquet.ParquetWriter(path, table.schema) as writer:
        for _ in range(count // len(table)):
            writer.write_table(table)


def _access_log(path: Path, scale: float) -> None:
    lines = [
        f"10.1.{one['id'] % 256}.7 - {one['user']} [15/Jan/2026:{one['ts'][11:19]} +0000] "
        f'"GET /{one["type"]}/{one["id"]} HTTP/1.1" {200 if one["ok"] else 500} {int(one["value"])} '
        f'"https://example.com/" "Mozilla/5.0 (X11; Linux x86_64) {one["note"]}"\n'
        for one in events(_DISTINCT, 10, SEED)
    ]
    with path.open("w") as file:
        file.writelines(islice(cycle(lines), max(int(2_000_000 * scale), 1)))


def _beside_duckdb(rig: Rig, inputs: Inputs, interface: str) -> str:
    path, out = inputs.get("events.parquet"), rig.folder / "out.jsonl"
    query = f"COPY (FROM '{path}') TO '{out}' (FORMAT json)"
    export = f"import duckdb; duckdb.sql({query!r})"
    lines = rig.line(interface, {"path": path, "out": out, "overwrite": True}), [sys.executable, "-c", export]
    ours, theirs = (median(rig.run(line).seconds for _ in range(3)) for line in lines)
    out.unlink()
    return f"{ours:.2f} s to a file of JSON lines, {theirs / ours:.2f}x DuckDB"


INPUTS = {"events.parquet": _parquet, "access.log": _access_log}
CASES = {
    "parquet": Case("events.parquet"),
    "parse clf": Case("access.log", ("without parse",), {"parse": "clf"}),
}
MEASURES = {"parquet export": _beside_duckdb}
