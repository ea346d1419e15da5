"""Small archives for tests."""

import json


def records(count, start=0):
    return [b'{"n":%d}' % n for n in range(start, start + count)]


def timed(*seconds):
    """Records whose `t` is so many seconds into one day."""
    return [json.dumps({"n": n, "t": 1_700_000_000 + second}).encode() for n, second in enumerate(seconds)]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return str(path)


def numbers(payloads):
    return [json.loads(payload)["n"] for payload in payloads]
