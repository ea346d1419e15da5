"""Plays a job from the real window, and prints one JSON line of measurements.

    python benchmarks/window.py JOB_FILE

It needs a display (xvfb-run will do); with none, Qt paints off screen.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

LAUNCHED = "WINDOW_BENCHMARK_LAUNCHED"
PULSE_MS = 5
IDLE_SECONDS = 3


async def measure(job_file: Path) -> dict[str, float]:
    from PySide6.QtCore import Qt, QTimer

    from replay_console.gui.app import open_window

    window = open_window()
    models = window.models
    try:
        while not window.windowHandle().isExposed():
            await asyncio.sleep(0.005)
        window.repaint()
        shown = time.time() - float(os.environ[LAUNCHED])
        if not models.job_files.open(job_file):
            raise RuntimeError(models.notices.lines[-1].text)

        beats: list[float] = []
        pulse = QTimer()
        pulse.setTimerType(Qt.TimerType.PreciseTimer)
        pulse.timeout.connect(lambda: beats.append(time.perf_counter()))
        ended = asyncio.Event()
        models.player.ended.connect(ended.set)
        await asyncio.sleep(1)  # a user looks at the preview before pressing Start
        pulse.start(PULSE_MS)
        began, cpu = time.perf_counter(), time.process_time()
        beats.append(began)
        window.workspace.controls.play.click()
        await ended.wait()
        beats.append(time.perf_counter())
        seconds, busy = beats[-1] - began, time.process_time() - cpu
        pulse.stop()
        if error := models.player.snapshot.summary.error:
            raise RuntimeError(error)
        gaps = sorted(later - earlier for earlier, later in pairwise(beats))

        await asyncio.sleep(1)
        cpu = time.process_time()
        await asyncio.sleep(IDLE_SECONDS)
        return {
            "seconds": round(seconds, 3),
            "success": models.player.snapshot.summary.success,
            "gap_p99_ms": round(gaps[int(len(gaps) * 0.99)] * 1000, 1),
            "gap_max_ms": round(gaps[-1] * 1000, 1),
            "shown_seconds": round(shown, 3),
            "playing_cpu_share": round(busy / seconds, 4),
            "idle_cpu_share": round((time.process_time() - cpu) / IDLE_SECONDS, 4),
        }
    finally:
        await models.close()


def relaunch() -> int:
    """In a fresh interpreter, so that its start counts, and with none of the user's settings or caches."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {f"XDG_{name}_HOME": home for name in ("CONFIG", "CACHE", "STATE")}
        if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
            environment["QT_QPA_PLATFORM"] = "offscreen"
        return subprocess.call([sys.executable, *sys.argv], env=environment | {LAUNCHED: str(time.time())})


if __name__ == "__main__":
    if LAUNCHED not in os.environ:
        sys.exit(relaunch() if len(sys.argv) == 2 else __doc__)
    from replay_console.gui.app import event_loop

    with event_loop() as loop:
        print(json.dumps(loop.run_until_complete(measure(Path(sys.argv[1])))))
