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
from tests.support.nats import SERVER, wait_until
from tests.support.streams import api, create_stream, iterate_stream, stream_info

SUBJECT = "events.replay"
STREAM = {
    "num_replicas": 3,
    "duplicate_window": 40 * 10**9,  # short, so that the nodes' tables of ids fit a small machine
    "discard": "new",
    "max_age": 24 * 3600 * 10**9,  # so that the replay waits while the stream is full
}
QUEUE = 3000  # messages that a server from 2.11 holds for the stream, before it turns more away
MOST_RERUNS = 10


def server_version() -> tuple[int, ...]:
    text = subprocess.check_output([SERVER, "-v"], text=True)
    return tuple(map(int, text.split("v")[-1].split(".")[:2]))


def record(number: int) -> bytes:
    """Some are larger, so that a full stream has room for the one after them."""
    return b'{"n":%d%b}' % (number, b" " * 300 * (number % 16 == 0))


class Soak:
    def __init__(self, cluster: Cluster, folder: Path, seed: int, order: str) -> None:
        self.cluster = cluster
        self.random = random.Random(seed)
        self.reruns = 0
        self.kinds = [self.kill_replay, self.stop_replay, self.reply_falsely]
        self.kinds += [self.depose_leader, self.kill_leader, self.kill_follower, self.freeze_node]
        if order != "chain":  # a chain is for a stream's only writer
            self.kinds += [self.write_beside, self.flood_queue]
        if server_version() >= (2, 10):  # 2.9 applies a lifted limit again when a node restarts, and trims it
            self.kinds.append(self.fill_stream)
        self._command = [sys.executable, "-m", "replay_console.cli", "play", "archive.jsonl", "--jetstream"]
        self._command += ["--server", cluster.urls, "--interval", "0", "--order", order]
        self._command += ["--checkpoint", "checkpoint", "--summary", "summary.json"]
        self._folder = folder
        self.replay = self.play()

    def play(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(self._command, cwd=self._folder)

    def is_playing(self) -> bool:
        """A run that could not reach its stream is started again, as an operator would."""
        if self.replay.poll() == 3 and self.reruns < MOST_RERUNS:
            self.reruns += 1
            self.replay = self.play()
        return self.replay.poll() is None

    def stored(self) -> int:
        info = api(self.cluster.alive(), "STREAM.INFO.EVENTS", subjects_filter=SUBJECT)
        return int(info.get("state", {}).get("subjects", {}).get(SUBJECT, 0))

    def kill_replay(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.replay.send_signal(how)
        self.replay.wait()
        self.replay = self.play()

    def stop_replay(self) -> None:
        self.kill_replay(signal.SIGTERM)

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

    def write_beside(self, bursts: int = 200, size: int = 1) -> None:
        writer = self.cluster.leader().subscribe("nothing")
        for _ in range(bursts):
            for _ in range(size):
                writer.publish("events.other", b"x")
            time.sleep(0.005)
        writer.flush()
        writer.close()

    def flood_queue(self) -> None:
        self.write_beside(bursts=1, size=5 * QUEUE)

    def reply_falsely(self) -> None:
        subscriber, end = self.cluster.alive().subscribe(SUBJECT), time.monotonic() + 1
        replies = [b"", b'{"stream":"stdout","seq":1}', b'{"stream":"EVENTS"}', b'{"error":{"code":400}}']
        while time.monotonic() < end:
            if subscriber.arrived:
                subscriber.publish(subscriber.arrived.pop().reply, self.random.choice(replies))
            time.sleep(0.0005)
        subscriber.close()

    def fill_stream(self) -> None:
        """The replay is held while the limit is set, since a limit below the stream's size would trim it."""
        node, sizes = self.cluster.leader(), [-1]

        def is_still() -> bool:
            time.sleep(0.5)
            sizes.append(stream_info(node).get("state", {}).get("bytes", -len(sizes) - 1))
            return sizes[-1] == sizes[-2]

        self.replay.send_signal(signal.SIGSTOP)
        wait_until(is_still)
        config = stream_info(node)["config"]
        api(node, "STREAM.UPDATE.EVENTS", **{**config, "max_bytes": sizes[-1] + 20_000})
        self.replay.send_signal(signal.SIGCONT)
        time.sleep(1.5)
        api(node, "STREAM.UPDATE.EVENTS", **config)

    def run(self, records: int, faults: int) -> Counter[str]:
        done: Counter[str] = Counter()
        kinds: list = []
        for due in sorted(self.random.sample(range(records * 95 // 100), faults)):
            while self.is_playing() and self.stored() < due:
                time.sleep(0.05)
            if not self.is_playing():
                break
            kinds = kinds or self.random.sample(self.kinds, len(self.kinds))  # a short run meets them all
            fault = kinds.pop()
            done[fault.__name__] += 1
            print(f"fault {done.total()} past record {due:,}: {fault.__name__}", file=sys.stderr)
            fault()
            self.cluster.wait_until_current()  # three nodes survive one fault at a time
        while self.is_playing():
            time.sleep(0.1)
        return done

    def misses_a_new_stream(self) -> bool:
        """Stop another run, replace the stream, and see whether the resume goes on as if nothing happened."""
        (self._folder / "checkpoint").unlink()
        before, self.replay = self.stored(), self.play()
        wait_until(lambda: not self.is_playing() or self.stored() > before, 120)
        self.replay.terminate()
        self.replay.wait()
        api(self.cluster.alive(), "STREAM.DELETE.EVENTS")
        create_stream(self.cluster.alive(), **STREAM)
        self.cluster.wait_until_current()
        self.replay = self.play()
        return self.replay.wait() != 3 or self.stored() > 0


def compare(cluster: Cluster, records: int, order: str) -> dict[str, int]:
    seen = bytearray(records)
    highest, duplicated, reordered, extra_headers = -1, 0, 0, 0
    for message in iterate_stream(cluster.leader()):
        if message.subject == SUBJECT:
            number = int(message.data[5:-1])
            assert message.data == record(number), message
            duplicated += seen[number]
            reordered += number < highest and not seen[number]
            extra_headers += order != "chain" and len(message.headers) > 1
            seen[number], highest = 1, max(highest, number)
    return {
        "lost": seen.count(0),
        "duplicated": duplicated,
        "reordered": reordered,
        "extra_headers": extra_headers,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, help="default: 10,000,000, or 500,000 when sent one at a time")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--order", choices=["strict", "chain"], default="strict")
    parser.add_argument("--no-batches", action="store_true", help="use a stream that does not allow them")
    options = parser.parse_args()
    version = server_version()
    batches = {"allow_batched": True} if version >= (2, 14) and not options.no_batches else {}
    records = options.records or (10_000_000 if batches or options.order == "chain" else 500_000)
    queue = f"max_buffered_msgs: {QUEUE}" if version >= (2, 11) and options.order != "chain" else ""
    with tempfile.TemporaryDirectory() as name, Cluster(Path(name), queue) as cluster:
        folder = Path(name)
        with (folder / "archive.jsonl").open("wb") as archive:
            archive.writelines(record(number) + b"\n" for number in range(records))
        create_stream(cluster.alive(), **STREAM, **batches)
        cluster.wait_until_current()
        soak = Soak(cluster, folder, options.seed, options.order)
        try:
            faults = soak.run(records, options.faults)
            summary = json.loads((folder / "summary.json").read_text())
            damage = compare(cluster, records, options.order)
            damage["missed_new_stream"] = int(soak.misses_a_new_stream())
        finally:
            soak.replay.kill()
    counts = {key: summary[key] for key in ("success", "resent", "exit_code")}
    for key, count in {**faults, "faults": faults.total(), "reruns": soak.reruns, **counts, **damage}.items():
        print(f"{key:<18}{count:>12,}")
    return int(any(damage.values()) or summary["exit_code"] != 0)


if __name__ == "__main__":
    sys.exit(main())
