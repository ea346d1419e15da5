"""The archives that the benchmarks play. Each is made once and kept."""

import json
import multiprocessing
import random
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from benchmarks.generate import element, events, write

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
SEED = 7
Maker = Callable[
    [Path, float], None
]  # writes a file or a folder at the path, its size multiplied by the scale
_DISTINCT = 200_000  # records of a shape; a larger archive repeats them


class Inputs:
    def __init__(self, folder: Path, scale: float, more: Mapping[str, Maker]) -> None:
        """`more` holds the archives that only one module of cases needs, by name."""
        self._folder = folder / f"x{scale:g}"
        self.scale = scale
        self._more = more
        self._folder.mkdir(parents=True, exist_ok=True)

    def get(self, name: str) -> Path | None:
        """None if it is made of public data that is absent."""
        path = self._folder / name
        if not path.exists():
            if name.startswith("real-") and not PUBLIC_DATA.is_dir():
                return None
            aside = path.with_name(f"partial-{name}")
            more = self._more.get(name)
            make, arguments = (more, (aside, self.scale)) if more else (self._makers()[name], (aside,))
            # In a process of its own, since the programs that we time would inherit our peak memory.
            maker = multiprocessing.get_context("fork").Process(target=make, args=arguments)
            maker.start()
            maker.join()
            assert maker.exitcode == 0
            aside.rename(path)
        return path

    def _makers(self) -> dict[str, Callable[[Path], None]]:
        def scaled(count: int) -> int:
            return max(int(count * self.scale), 1)

        def generated(count: int, words: int = 10) -> Callable[[Path], None]:
            return lambda path: write(path, events(scaled(count), words, SEED))

        def repeated(
            body: Callable[[], bytes], size: int, head: bytes = b"", tail: bytes = b""
        ) -> Callable[[Path], None]:
            def make(path: Path) -> None:
                block = body()
                with path.open("wb") as file:
                    file.writelines([head, *[block] * max(round(scaled(size) / len(block)), 1), tail])

            return make

        def real(name: str, start: int = 0, stop: int | None = None, end: bytes = b"") -> Callable[[], bytes]:
            return lambda: (PUBLIC_DATA / name).read_bytes().strip()[start:stop] + end

        def array(lines: Callable[[], bytes], end: bytes = b",\n") -> Callable[[Path], None]:
            return repeated(lambda: lines().replace(b"\n", end), gigabyte, b"[", b"{}]")

        def table(rows: Callable[[], bytes], end: bytes = b"\n") -> Callable[[Path], None]:
            header = ",".join(next(events(1, 10, SEED))).encode() + end
            return repeated(lambda: rows().replace(b"\n", end), gigabyte // 3, header)

        def document(elements: Callable[[], bytes]) -> Callable[[Path], None]:
            return repeated(elements, gigabyte // 5, b"<events>", b"</events>")

        weather = b"date,precipitation,temp_max,temp_min,wind,weather\n"
        gigabyte = 10**9
        return {
            "ten.jsonl": lambda path: write(path, events(10, 10, SEED)),
            "small.jsonl": generated(10_000_000),
            "million.jsonl": generated(1_000_000),
            "100MB.jsonl": repeated(_lines, gigabyte // 10),
            "2GB.jsonl": repeated(_lines, 2 * gigabyte),
            "100MB.json": repeated(lambda: _lines(end=b",\n"), gigabyte // 10, b"[", b"{}]"),
            "2GB.json": repeated(lambda: _lines(end=b",\n"), 2 * gigabyte, b"[", b"{}]"),
            "nested.json": repeated(lambda: _lines(end=b",\n"), 2 * gigabyte, b'{"Records":[', b"{}]}"),
            "1KB.jsonl": generated(2_000_000, words=170),
            "small.jsonl.gz": generated(5_000_000),
            "small.csv": generated(3_000_000),
            "small.xml": generated(1_000_000),
            "50B.jsonl": repeated(
                lambda: _lines(lambda one: {key: one[key] for key in ("id", "type", "value")}), gigabyte // 2
            ),
            "100KB.jsonl": repeated(
                lambda: _joined({"rows": list(events(600, 10, n))} for n in range(20)), gigabyte
            ),
            "non-ascii.jsonl": repeated(
                lambda: _lines(lambda one: one | {"note": "Grüße, 世界, привет 🙂 " * 2}), gigabyte
            ),
            "plain.jsonl": repeated(_lines, gigabyte),
            "crlf.jsonl": repeated(lambda: _lines(end=b"\r\n"), gigabyte),
            "bad.jsonl": repeated(lambda: _spoiled(_lines(), _cut_short), gigabyte),
            "spaced.jsonl": repeated(lambda: _lines(end=b"\n\n"), gigabyte),
            "plain.json": array(_lines),
            "crlf.json": array(_lines, b",\r\n"),
            "bad.json": array(lambda: _spoiled(_lines(), _cut_short)),
            "plain.csv": table(_rows),
            "crlf.csv": table(_rows, b"\r\n"),
            "trailing.csv": table(_rows, b",\n"),
            "bad.csv": table(lambda: _spoiled(_rows(), lambda line, _: line + b",extra")),
            "unclosed.csv": table(lambda: _spoiled(_rows(), lambda line, _: line.replace(b",u", b',"u'))),
            "plain.xml": document(_elements),
            "crlf.xml": document(lambda: _elements().replace(b"\n", b"\r\n")),
            "bad.xml": document(lambda: _spoiled(_elements(), lambda line, _: line.replace(b"r-", b"r&"))),
            "crlf.log": repeated(lambda: _rows().replace(b",", b" ").replace(b"\n", b"\r\n"), gigabyte // 2),
            "plain.log": repeated(lambda: _rows().replace(b",", b" "), gigabyte // 2),
            "five-hosts": lambda path: _five_hosts(path, scaled(1_000_000)),
            "tiny-files": lambda path: _tiny_files(path, scaled(20_000)),
            "real-nginx.jsonl": repeated(real("nginx-status.jsonl", end=b"\n"), gigabyte),
            "real-flights.json": repeated(real("flights-2k.json", 1, -1, b","), gigabyte // 2, b"[", b"{}]"),
            "real-weather.csv": repeated(
                real("seattle-weather.csv", len(weather), end=b"\n"), gigabyte // 8, weather
            ),
            "real-apache.log": repeated(real("apache_access.log", end=b"\n"), gigabyte),
        }


def _joined(records: Iterable[object], end: bytes = b"\n") -> bytes:
    encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
    return b"".join(encode(record).encode() + end for record in records)


def _lines(change: Callable[[dict[str, object]], object] = dict, end: bytes = b"\n") -> bytes:
    return _joined(map(change, events(_DISTINCT, 10, SEED)), end)


def _rows() -> bytes:
    return "".join(",".join(map(str, one.values())) + "\n" for one in events(_DISTINCT, 10, SEED)).encode()


def _elements() -> bytes:
    return "".join(map(element, events(_DISTINCT, 10, SEED))).encode()


def _spoiled(lines: bytes, spoil: Callable[[bytes, random.Random], bytes]) -> bytes:
    """One line in a hundred."""
    rng = random.Random(SEED)
    return b"".join(
        (spoil(line, rng) if rng.random() < 0.01 else line) + b"\n" for line in lines.splitlines()
    )


def _cut_short(line: bytes, rng: random.Random) -> bytes:
    return line[: rng.randrange(1, 150)]


def _five_hosts(folder: Path, count: int) -> None:
    folder.mkdir(exist_ok=True)
    for host in range(5):
        write(folder / f"host{host}.jsonl", events(count, 10, SEED + host))


def _tiny_files(folder: Path, count: int) -> None:
    folder.mkdir(exist_ok=True)
    records = events(5 * count, 10, SEED)
    for number in range(count):
        (folder / f"part{number}.jsonl").write_bytes(_joined(next(records) for _ in range(5)))
