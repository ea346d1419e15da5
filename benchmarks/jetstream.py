"""Times JetStream's server on frames built beforehand, and each way of keeping the order."""

import socket
import time
from statistics import median

from benchmarks.inputs import Inputs
from benchmarks.rig import Rig
from tests.support.streams import create_stream

_RUNS = 3
_FLOW = 500
_MOST_MESSAGES = 400_000  # their frames are all in memory
_ONE_AT_A_TIME = 20_000
_HEADERS = {"with ids": b"Nats-Msg-Id", "with a header that the server ignores": b"Replay-Console-Id"}


def _pages(lines: list[bytes], header: bytes) -> list[bytes]:
    """One fast-ingest batch, cut where the server reports."""
    frames = []
    for place, line in enumerate(lines, 1):
        operation = 0 if place == 1 else 2 if place == len(lines) else 1
        head = b"NATS/1.0\r\n%b: markrun123456789.0.0.0.%x\r\n\r\n" % (header, place)
        start = b"HPUB events.replay answer.batch.%d.fail.%d.%d.$FI" % (_FLOW, place, operation)
        frames.append(b"%b %d %d\r\n%b%b\r\n" % (start, len(head), len(head) + len(line), head, line))
    return [b"".join(frames[at : at + _FLOW]) for at in range(0, len(frames), _FLOW)]


def _send(connection: socket.socket, pages: list[bytes]) -> float:
    """Keeps eight pages in flight. Returns the seconds until the batch is confirmed."""
    began = time.perf_counter()
    with connection.makefile("rb") as lines:
        answers = (line for line in lines if line.startswith(b"{"))
        for number, page in enumerate(pages):
            connection.sendall(page)
            if number >= 7:
                next(answers)
        next(answer for answer in answers if b'"count"' in answer)
    return time.perf_counter() - began


def server_limit(rig: Rig, inputs: Inputs, interface: str) -> str | None:
    """No client can be faster than these. They are compared with the Go peer on the same records."""
    if interface != "command" or rig.server_version < (2, 14):
        return None
    with inputs.get("million.jsonl").open("rb") as archive:
        lines = [line.rstrip() for line, _ in zip(archive, range(_MOST_MESSAGES), strict=False)]
    (path := rig.folder / "limit.jsonl").write_bytes(b"\n".join(lines))
    pages = {name: _pages(lines, header) for name, header in _HEADERS.items()}
    seconds: dict[str, list[float]] = {name: [] for name in ("js-async", *pages)}
    for _ in range(_RUNS):
        with rig.stream():
            seconds["js-async"].append(
                rig.run([rig.baseline, "-server", rig.server.url, "js-async", path]).seconds
            )
        for name, frames in pages.items():
            with rig.stream(), socket.create_connection(("127.0.0.1", rig.server.port), 60) as connection:
                connection.sendall(b'CONNECT {"verbose":false,"headers":true}\r\nSUB answer.> 1\r\n')
                seconds[name].append(_send(connection, frames))
                assert rig.ask("STREAM.INFO.BENCH")["state"]["messages"] == len(lines)
    peer = median(seconds.pop("js-async"))
    figures = (
        f"{name}, {len(lines) / median(runs):,.0f} messages/s ({peer / median(runs):.2f}x `js-async`)"
        for name, runs in seconds.items()
    )
    return f"fast ingest from prebuilt frames: {'; '.join(figures)}"


def orders(rig: Rig, inputs: Inputs, interface: str) -> str | None:
    """On a stream that can fill up and allows no batches."""
    if interface != "command":
        return None
    figures = []
    for order, limit in (("strict", _ONE_AT_A_TIME), ("chain", _MOST_MESSAGES), ("any", _MOST_MESSAGES)):
        create_stream(rig.server, "BENCH", discard="new", max_msgs=10**9)
        job = {"path": inputs.get("million.jsonl"), "interval": "0", "jetstream": True}
        run = rig.run(rig.line(interface, job | {"order": order, "limit": limit}))
        stored = rig.ask("STREAM.INFO.BENCH")["state"]["messages"]
        rig.ask("STREAM.DELETE.BENCH")
        figures.append(f"`--order {order}` {stored / run.seconds:,.0f} messages/s")
    return ", ".join(figures)


MEASURES = {"jetstream limit": server_limit, "jetstream orders": orders}
