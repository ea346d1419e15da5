"""The window's record browser on large archives: first rows, jumps, find beside grep, gaps and memory."""

import gzip
import json
import shutil
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.generate import events
from benchmarks.inputs import SEED, Inputs
from benchmarks.rig import Rig
from benchmarks.window import LITERAL

RECORDS = 11_700_000  # 2 GB
FILES = 1000


def _write_plain(path: Path, scale: float) -> None:
    _write_files([path], scale)


def _write_gzip(path: Path, scale: float) -> None:
    _write_files([plain := path.with_suffix(".plain")], scale)
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(source, packed)
    plain.unlink()


def _write_folder(folder: Path, scale: float) -> None:
    folder.mkdir(exist_ok=True)
    _write_files([folder / f"part{number:04}.jsonl" for number in range(FILES)], scale)


def _write_files(paths: list[Path], scale: float) -> None:
    """One stretch of time after another, as rotated logs are."""
    import orjson

    each = max(int(RECORDS * scale) // len(paths), 1)
    lines = (orjson.dumps(record) + b"\n" for record in events(each * len(paths), 10, SEED))
    for path in paths:
        with path.open("wb") as file:
            file.writelines(islice(lines, each))


def _browse(name: str, rig: Rig, inputs: Inputs, interface: str) -> str | None:
    if interface != "window":
        return None
    path = inputs.get(name)
    assert path
    unpack = 'gzip -dc "$2" | grep -Fc "$1"' if path.suffix == ".gz" else 'grep -rFc "$1" "$2"'
    grep = min(rig.run(["sh", "-c", unpack, "sh", LITERAL, path]).seconds for _ in range(2))
    job = {"path": path, "timestamp": "ts", "interval": "0", "loop": True, "loop_pause": "0"}
    found = json.loads(rig.run([*rig.line(interface, job), "browse"]).output)
    return (
        "first rows {first_rows_ms:.0f} ms; indexed in {index_seconds:.1f} s; "
        "a jump {jump_median_ms:.0f} ms, at worst {jump_max_ms:.0f}; "
        "a literal in {seconds:.2f} s, {share:.2f}x the speed of grep -F; "
        "searching and playing, 99% of gaps under {gap_p99_ms:.0f} ms; {window_mb:.0f} MB"
    ).format(**found, share=grep / found["seconds"])


INPUTS = {"browsed.jsonl": _write_plain, "browsed.jsonl.gz": _write_gzip, "browsed-files": _write_folder}
MEASURES = {
    "browse": partial(_browse, "browsed.jsonl"),
    "browse gzip": partial(_browse, "browsed.jsonl.gz"),
    "browse 1000 files": partial(_browse, "browsed-files"),
}
