"""Writes the bundled sample, a made-up quarter of an hour in a web shop, and the icon's PNG."""

import json
import math
import random
from datetime import UTC, datetime, timedelta

from PySide6.QtGui import QImageReader

from replay_console.resources import resource

START = datetime(2026, 3, 14, 9, 30, tzinfo=UTC)
SECONDS = 900
RUSHES = ((130, 25, 3.5), (330, 45, 6), (545, 16, 11), (610, 30, 4), (790, 28, 5))  # when, how long, how high
OUTAGE = range(525, 575)


def busyness(second: float) -> float:
    """Events a second."""
    return 1 + sum(height * math.exp(-(((second - at) / width) ** 2)) for at, width, height in RUSHES)


def event(chance: random.Random, second: float) -> dict[str, object]:
    timeouts = 12 if int(second) in OUTAGE else 0.1
    kind = chance.choices(("view", "search", "cart", "order", "timeout"), (10, 4, 3, 1.5, timeouts))[0]
    details = {
        "view": {"item": f"sku-{chance.randrange(100, 400)}"},
        "search": {"query": chance.choice(("kettle", "desk lamp", "café press", "wool socks"))},
        "cart": {"item": f"sku-{chance.randrange(100, 400)}", "count": chance.randint(1, 3)},
        "order": {"total": round(chance.uniform(8, 240), 2), "currency": "EUR"},
        "timeout": {"service": "payments", "ms": chance.randrange(3000, 9000)},
    }[kind]
    stamp = (START + timedelta(seconds=second)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    user = {"id": chance.randrange(1000, 1400), "region": chance.choice(("eu", "eu", "us", "apac"))}
    return {"time": stamp, "type": kind, "user": user, **details}


def main() -> None:
    chance, second = random.Random(7), 0.0
    with resource("sample/events.jsonl").open("w", encoding="utf-8", newline="\n") as sample:
        while second < SECONDS:
            print(json.dumps(event(chance, second), separators=(",", ":"), ensure_ascii=False), file=sample)
            second += chance.expovariate(busyness(second))
    QImageReader(str(resource("icon.svg"))).read().save(str(resource("icon.png")))


if __name__ == "__main__":
    main()
