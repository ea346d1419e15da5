"""Measures the real window on a job, and prints one JSON line.

    python benchmarks/window.py JOB_FILE            plays it
    python benchmarks/window.py JOB_FILE idle       plays it, and then rests
    python benchmarks/window.py JOB_FILE find TEXT  counts the records that hold the text
    python benchmarks/window.py JOB_FILE browse     browses and searches it, and then does so while it plays
    python benchmarks/window.py CHOICES diff        compares; CHOICES is the Compare tab's fields, as JSON

It needs a display (xvfb-run will do); with none, Qt paints off screen.
"""

import asyncio
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

LAUNCHED = "WINDOW_BENCHMARK_LAUNCHED"
PULSE_MS = 5
IDLE_SECONDS = 3
BUSY_SECONDS = 6
JUMPS = 20
LITERAL = 'user-12345"'  # about one generated record in 100,000 has it


async def until(condition: Callable[[], object]) -> None:
    while not condition():
        await asyncio.sleep(0.002)


@contextmanager
def loop_gaps(results: dict[str, float]) -> Iterator[None]:
    """Adds how long the event loop kept a timer waiting."""
    from PySide6.QtCore import Qt, QTimer

    beats, pulse = [time.perf_counter()], QTimer()
    pulse.setTimerType(Qt.TimerType.PreciseTimer)
    pulse.timeout.connect(lambda: beats.append(time.perf_counter()))
    pulse.start(PULSE_MS)
    yield
    pulse.stop()
    gaps = sorted(later - earlier for earlier, later in pairwise([*beats, time.perf_counter()]))
    results |= {"gap_p99_ms": gaps[int(len(gaps) * 0.99)] * 1000, "gap_max_ms": gaps[-1] * 1000}


async def play(window: Any, job_file: str) -> dict[str, float]:
    models, results = window.models, {"shown_seconds": time.time() - float(os.environ[LAUNCHED])}
    open_job(models, job_file)
    ended = asyncio.Event()
    models.player.ended.connect(ended.set)
    await asyncio.sleep(1)  # a user looks at the records before pressing Start
    began, cpu = time.perf_counter(), time.process_time()
    with loop_gaps(results):
        window.workspace.controls.play.click()
        await ended.wait()
    seconds, busy = time.perf_counter() - began, time.process_time() - cpu
    if error := models.player.snapshot.summary.error:
        raise RuntimeError(error)
    return results | {
        "seconds": seconds,
        "success": models.player.snapshot.summary.success,
        "playing_cpu_share": busy / seconds,
    }


async def idle(window: Any, job_file: str) -> dict[str, float]:
    results = await play(window, job_file)
    await asyncio.sleep(1)
    cpu = time.process_time()
    await asyncio.sleep(IDLE_SECONDS)
    return results | {"idle_cpu_share": (time.process_time() - cpu) / IDLE_SECONDS}


async def search(models: Any, text: str) -> dict[str, float]:
    began = time.perf_counter()
    models.search.find("text", text)
    await until(lambda: not models.search.is_running)
    return {"seconds": time.perf_counter() - began, "matches": len(models.search.matches)}


async def find(window: Any, job_file: str, text: str) -> dict[str, float]:
    models = window.models
    models.search.prepare()
    models.search.match_case(True)  # as grep and the command do
    open_job(models, job_file)
    await until(lambda: models.index.records)
    await asyncio.sleep(1)  # a user types the text
    return await search(models, text)


async def diff(window: Any, choices: str) -> dict[str, Any]:
    comparing = window.models.comparing
    comparing.choose(**json.loads(choices))
    began = time.perf_counter()
    comparing.start()
    await until(lambda: not comparing.is_running)
    if comparing.error:
        raise RuntimeError(comparing.error)
    return {"seconds": time.perf_counter() - began, "verdict": str(comparing.result).splitlines()[0]}


async def browse(window: Any, job_file: str) -> dict[str, float]:
    models, table, results = window.models, window.workspace.tabs.records.table, {}

    async def seconds_until_shown(number: int, act: Callable[[], object]) -> float:
        began = time.perf_counter()
        act()
        await until(lambda: table.model().rowCount() and table.model().index(0, 0).data() == f"{number:,}")
        table.viewport().repaint()
        return time.perf_counter() - began

    models.search.prepare()
    await asyncio.sleep(2)  # a user takes at least this long to choose the files
    began = time.perf_counter()
    results["first_rows_ms"] = 1000 * await seconds_until_shown(1, lambda: open_job(models, job_file))
    await until(lambda: models.index.records)
    results["index_seconds"] = time.perf_counter() - began
    tops = random.Random(7).sample(range(table.scroll_bar.minimum(), models.index.records - 100), JUMPS)
    jumps = [
        await seconds_until_shown(top + 1, lambda top=top: models.browser.scroll_to(top)) for top in tops
    ]
    results |= {"jump_median_ms": 1000 * sorted(jumps)[JUMPS // 2], "jump_max_ms": 1000 * max(jumps)}
    results |= await search(models, LITERAL)

    window.workspace.controls.play.click()
    await until(lambda: models.player.state == "playing")
    with loop_gaps(results):
        end = time.perf_counter() + BUSY_SECONDS
        while time.perf_counter() < end:
            if not models.search.is_running:
                models.search.find("text", "error")  # a sixth of the records
            await asyncio.sleep(0.1)
    return results | {"window_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def open_job(models: Any, job_file: str) -> None:
    if not models.job_files.open(Path(job_file)):
        raise RuntimeError(models.notices.lines[-1].text)


async def measure(subject: str, what: str = "play", *more: str) -> dict[str, Any]:
    from replay_console.gui.app import open_window

    window = open_window()
    try:
        await until(window.windowHandle().isExposed)
        window.repaint()
        work = {function.__name__: function for function in (play, idle, find, browse, diff)}[what]
        results = await work(window, subject, *more)
        return {
            name: value if name == "verdict" else round(value, 1 if name.endswith(("_ms", "_mb")) else 4)
            for name, value in results.items()
        }
    finally:
        await window.models.close()


def relaunch() -> int:
    """In a fresh interpreter, so that its start counts, and with none of the user's settings or caches."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {f"XDG_{name}_HOME": home for name in ("CONFIG", "CACHE", "STATE")}
        if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
            environment["QT_QPA_PLATFORM"] = "offscreen"
        return subprocess.call([sys.executable, *sys.argv], env=environment | {LAUNCHED: str(time.time())})


if __name__ == "__main__":
    if LAUNCHED not in os.environ:
        sys.exit(relaunch() if len(sys.argv) in (2, 3, 4) else __doc__)
    from replay_console.gui.app import event_loop

    with event_loop() as loop:
        print(json.dumps(loop.run_until_complete(measure(*sys.argv[1:]))))
