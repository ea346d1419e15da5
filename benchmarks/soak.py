"""Plays an archive into a three-node cluster through seeded faults, then compares the stream with it.

From the checkout: python -m benchmarks.soak. NATS_SERVER names another server program.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.cluster import Cluster
from tests.support.streams import api, create_stream, iterate_stream, stream_size

DUPLICATE_WINDOW = 40 * 10**9  # short, so that the nodes' tables of ids fit a small machine
MOST_RERUNS = 10


def record(number: int) -> bytes:
    return b'{"n":%d}' % number


class Soak:
    def __init__(self, cluster: Cluster, folder: Path, seed: int) -> None:
        self.cluster = cluster
        self.random = random.Random(seed)
        self.reruns = 0
        self._command = [
            sys.executable,
            "-m",
            "replay_console.cli",
            "play",
            "archive.jsonl",
            "--interval",
            "0",
        ]
        self._command += ["--server", cluster.urls, "--jetstream", "--checkpoint", "checkpoint"]
        self._command += ["--summary", "summary.json"]
        self._folder = folder
        self.replay = self._play()

    def _play(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(self._command, cwd=self._folder)

    def is_playing(self) -> bool:
        """A run that could not reach its stream is started again, as an operator would."""
        if self.replay.poll() == 3 and self.reruns < MOST_RERUNS:
            self.reruns += 1
            self.replay = self._play()
        return self.replay.poll() is None

    def kill_replay(self) -> None:
        self.replay.kill()
        self.replay.wait()
        self.replay = self._play()

    def depose_leader(self) -> None:
        api(self.cluster.alive(), "STREAM.LEADER.STEPDOWN.EVENTS")

    def kill_leader(self) -> None:
        leader = self.cluster.leader()
        leader.kill()
        leader.start()

    def kill_follower(self) -> None:
        follower = self.cluster.alive(but=self.cluster.leader())
        follower.kill()
        follower.start()

    def freeze_node(self) -> None:
        process = self.random.choice(list(self.cluster.nodes.values())).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(self.random.uniform(0.2, 2))
        process.send_signal(signal.SIGCONT)

    def run(self, records: int, faults: int) -> Counter[str]:
        kinds = [self.kill_replay, self.depose_leader, self.kill_leader, self.kill_follower, self.freeze_node]
        done: Counter[str] = Counter()
        for due in sorted(self.random.sample(range(records * 95 // 100), faults)):
            while self.is_playing() and stream_size(self.cluster.alive()) < due:
                time.sleep(0.05)
            if not self.is_playing():
                break
            fault = self.random.choice(kinds)
            done[fault.__name__] += 1
            print(f"fault {done.total()} past record {due:,}: {fault.__name__}", file=sys.stderr)
            fault()
            self.cluster.wait_until_current()  # three nodes survive one fault at a time
        while self.is_playing():
            time.sleep(0.1)
        return done


def compare(cluster: Cluster, records: int) -> dict[str, int]:
    seen = bytearray(records)
    highest, duplicated, reordered = -1, 0, 0
    for message in iterate_stream(cluster.leader()):
        number = int(message.data[5:-1])
        assert message.data == record(number), message
        duplicated += seen[number]
        reordered += number < highest and not seen[number]
        seen[number], highest = 1, max(highest, number)
    return {"lost": seen.count(0), "duplicated": duplicated, "reordered": reordered}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Cluster(Path(name)) as cluster:
        folder = Path(name)
        with (folder / "archive.jsonl").open("wb") as archive:
            archive.writelines(record(number) + b"\n" for number in range(options.records))
        create_stream(cluster.alive(), num_replicas=3, duplicate_window=DUPLICATE_WINDOW)
        cluster.wait_until_current()
        soak = Soak(cluster, folder, options.seed)
        try:
            faults = soak.run(options.records, options.faults)
        finally:
            soak.replay.kill()
        summary = json.loads((folder / "summary.json").read_text())
        damage = compare(cluster, options.records)
    counts = {key: summary[key] for key in ("success", "resent", "exit_code")}
    for key, count in {**faults, "faults": faults.total(), "reruns": soak.reruns, **counts, **damage}.items():
        print(f"{key:<14}{count:>12,}")
    return int(any(damage.values()) or summary["exit_code"] != 0)


if __name__ == "__main__":
    sys.exit(main())
