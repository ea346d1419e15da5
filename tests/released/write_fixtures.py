"""Has the installed release write one file of each stored format, into tests/released/VERSION.

Run it from the checkout's root, with the Python of an environment that holds the release:

    /path/to/release/bin/python -m tests.released.write_fixtures

It was written for 0.1.0. The files that it made must never be edited or written again.
"""

import asyncio
import io
import json
import lzma
import os
import shutil
import zipfile
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from replay_console.core import Job, OutputSpec, Ports, Recorder, Replay, play, save_job
from tests.support.nats import Server, wait_until

STORED = Path(__file__).parent.absolute() / version("replay-console")
WORK = Path("/tmp/replay-console")  # some files hold absolute paths; the tests replace this part
PADDING = "x" * 8000  # so that a stop falls past a reader's first block


def lines(numbers, **more):
    return "".join(json.dumps({"n": n, "t": 1_700_000_000 + n, **more}) + "\n" for n in numbers)


def enter(name, files):
    folder = WORK / name
    folder.mkdir(parents=True)
    os.chdir(folder)
    for file, text in files.items():
        content = text if isinstance(text, bytes) else text.encode()
        Path(file).write_bytes(lzma.compress(content) if file.endswith(".xz") else content)


def step(replay, count):
    for _ in range(count):
        sent = replay.snapshot().summary.success
        replay.step()
        wait_until(lambda sent=sent: replay.snapshot().summary.success > sent)


def stop_after(job, count):
    replay = Replay(job)
    replay.start(paused=True)
    step(replay, count)
    assert replay.stop().success == count


def saved(**options):
    job = Job(interval="0", checkpoint="checkpoint.json", **options)
    save_job(job, "job.json")
    return job


def stopped(server, name, files, after, **options):
    """A run stopped part way. `whole.json.xz` holds what an uninterrupted one sends."""
    enter(name, files)
    job = replace(saved(path=list(files), **options), server=server.url)
    subscriber = server.subscribe()
    summary = play(replace(job, checkpoint=None, dead_letters=job.dead_letters and "whole-dead.jsonl"))
    messages = [[each.subject, each.data.decode()] for each in subscriber.messages(summary.success)]
    whole = {"sent": after, "messages": messages, "total": summary.total, "exit_code": summary.exit_code}
    Path("whole.json.xz").write_bytes(lzma.compress(json.dumps(whole).encode()))
    stop_after(job, after)


def checkpoints(server):
    padded = lines(range(200), pad=PADDING)
    table = "n;pad\n" + "".join(f"{n};{PADDING}\n" for n in range(200))
    elements = "".join(f'<a:e n="{n}"><pad>{PADDING}</pad></a:e>\n' for n in range(200))
    entries = "".join(f"[{n}] {PADDING}\n  continued\n" for n in range(200))
    stopped(server, "plain", {"a.jsonl": lines(range(5)), "b.jsonl": lines(range(5, 12))}, 7)
    stopped(server, "jsonl", {"a.jsonl.xz": padded}, 170)
    document = '{"rows":[' + ",\n".join(padded.splitlines()) + "]}"
    stopped(server, "json", {"a.json.xz": document}, 170, select="$.rows[*]")
    stopped(server, "csv", {"a.csv.xz": table}, 170, types="n=long")
    stopped(server, "xml", {"a.xml.xz": f'<all xmlns:a="urn:a">{elements}</all>'}, 170)
    stopped(server, "text", {"a.log.xz": entries}, 170, record_start=r"^\[")
    hosts = {f"{host}.jsonl.xz": lines(range(host, 480, 3), pad=PADDING) for host in range(3)}
    stopped(server, "merged", hosts, 440, timestamp="t")
    stopped(server, "sorted", {"a.jsonl": lines([5, 1, 7, 3, 0, 6, 2, 4])}, 3, timestamp="t", sort=True)
    few = {"a.jsonl": lines(range(30))}
    stopped(server, "sliced", few, 4, timestamp="t", from_="2023-11-14T22:13:25Z", skip=2, limit=12)
    stopped(server, "shaped", few, 4, where=".n % 2 == 0", map="{n}", wrap="row", subject="events.{row.n}")
    stopped(server, "windowed", few, 2, window=4)
    stopped(server, "sharded", few, 3, shard="2/3")
    stopped(server, "repeated", few, 40, repeat=3, loop_pause="0")
    damaged = lines(range(2)) + '{"cut\n' + lines(range(2, 6)) + "{also cut\n" + lines([6])
    stopped(server, "failing", {"a.jsonl": damaged}, 4, dead_letters="dead.jsonl")
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("a.jsonl", lines(range(4)))
        archive.writestr("b.jsonl", lines(range(4, 9)))
    stopped(server, "zip", {"a.zip": zipped.getvalue()}, 6)


def file_outputs():
    enter("files", {"a.jsonl": lines(range(3)) + lines(range(3, 6), late=1) + lines(range(6, 9), later=2)})
    names = ["out.jsonl", "out.json", "out.csv", "out.xml", "out.jsonl.gz", "each/{late|0}.json"]

    def ports(folder):
        Path(folder).mkdir()
        return Ports(
            [OutputSpec(name=f"o{n}", type="file", path=f"{folder}/{x}") for n, x in enumerate(names)]
        )

    play(Job(path="a.jsonl", interval="0", ports=ports("whole")))
    stop_after(saved(path="a.jsonl", ports=ports("out")), 5)


def jetstream():
    """As a kill leaves it: the stream holds three messages that the checkpoint does not know of."""
    enter("jetstream", {"a.jsonl": lines(range(20))})
    server = Server(WORK / "own-server")
    job = replace(saved(path="a.jsonl", create_stream="EVENTS"), server=server.url)
    replay = Replay(job)
    replay.start(paused=True)
    step(replay, 8)
    checkpoint = Path("checkpoint.json")
    wait_until(lambda: checkpoint.exists() and json.loads(checkpoint.read_bytes())["summary"]["success"] == 8)
    behind = checkpoint.read_bytes()
    step(replay, 3)
    replay.stop()
    checkpoint.write_bytes(behind)
    server.process.terminate()
    server.process.wait()
    shutil.copytree(WORK / "own-server/jetstream/$G/streams/EVENTS", "stream")


def follow(server, name, *, rotate):
    enter(name, {"app.log": lines(range(5))})
    replay = Replay(replace(saved(path="app.log", follow=True), server=server.url))
    replay.start()
    wait_until(lambda: replay.snapshot().summary.success == 5)
    if rotate:
        os.rename("app.log", "app.log.1")
        Path("app.log").write_text(lines(range(5, 8)))
        wait_until(lambda: replay.snapshot().summary.success == 8)
    replay.stop()
    inodes = {log.name: [log.stat().st_dev, log.stat().st_ino] for log in Path().glob("app.log*")}
    Path("inodes.json").write_text(json.dumps(inodes) + "\n")


def capture(server):
    enter("capture", {})
    client = server.subscribe("unused")
    headers = b"NATS/1.0\r\nTrace: a\r\nTrace: b\r\n\r\n"
    with (
        Recorder("capture.jsonl", "orders.>", limit=4, connection=Job(server=server.url)) as plain,
        Recorder("capture.jsonl.zst", "orders.>", limit=4, connection=Job(server=server.url)) as compressed,
    ):
        client._socket.sendall(
            b'HPUB orders.new %d %d\r\n%b{"id": 7}\r\n' % (n := len(headers), n + 9, headers)
        )
        for subject, data in [("scan", b"\xff\xd8\x00"), ("empty", b""), ("note", "café\nau lait".encode())]:
            client.publish(f"orders.{subject}", data)
        plain.wait(30), compressed.wait(30)


def dead_letters(server):
    """Good records that failed for want of the subject's field, so they can be played as they are."""
    enter(
        "dead-letters",
        {"a.jsonl": '{"n": 1.50}\n', "b.csv": "n;name\n2;café\n", "c.xml": "<a><b n='3'/></a>"},
    )
    job = Job(path=["a.jsonl", "b.csv", "c.xml"], subject="events.{absent}", dead_letters="dead.jsonl")
    assert play(replace(job, server=server.url, summary="summary.json")).failed == 3


def job_with_most_options():
    enter("job", {})
    outputs = [
        OutputSpec(
            name="all", type="jetstream", subject="events.{type}", header=["A={n}"], create_stream="E"
        ),
        OutputSpec(
            name="few", type="file", path="few.csv", format="tsv", where=".n", map="{n}", required=False
        ),
        OutputSpec(name="db", type="sqlite", description="a plug-in", options={"table": "t", "id": 2**70}),
    ]
    job = Job(
        path=["logs/*.csv", "more.csv"], ports=Ports(outputs), format="csv", select="$", encoding="latin-1",
        delimiter=";", no_header=True, null="NULL", types="n=long", record_start="^a", skip=1, limit=9,
        follow=True, from_end=True, checkpoint="c.json", shard="1/2", max_record_size="1MiB", interval="5ms",
        rate=2.5, timestamp="t", timestamp_pattern="(.*)", speed=10.0, timestamp_format="ms",
        timezone="Europe/Paris", sort=True, from_="02:10", to=1700000000, max_gap="1s", retime=True,
        repeat=2, loop_pause="2s", where=".a", map=".b", window=3, wrap="row", workers=2, subject="a.{b}",
        header=["B=c"], remap=["a.>=b.>"], jetstream=True, create_stream="S", out="o.csv", out_format="csv",
        overwrite=True, server="nats://staging:4222", local=True, context="staging", user="ann",
        nkey="a.nk", tls_ca="ca.pem", tls_cert="cert.pem", tls_key="key.pem", tls_first=True, retry_for="5s",
        summary="s.json", dead_letters="d.jsonl", fail_fast=True, max_errors=3, max_error_share=0.5, expect=9,
        dry_run=True, metrics_port=9100, loop=True, creds="a.creds",
    )  # fmt: skip
    save_job(job, "job.json")


def window(server):
    """Settings, and a run that was stopped after four of its ten records."""
    enter("window", {"a.jsonl": lines(range(10))})
    os.environ |= {f"XDG_{name}_HOME": str(Path(name.lower()).absolute()) for name in ("CONFIG", "STATE")}
    os.environ |= {"QT_QPA_PLATFORM": "offscreen", "NATS_URL": server.url}
    from replay_console.gui.app import event_loop, open_window

    async def until(condition):
        while not condition():
            await asyncio.sleep(0.01)

    async def work():
        opened = open_window()
        console = opened.console
        console.draft.set(server="nats://staging:4222", user="ann")
        console.connections.save("staging")
        with console.habits.changing():
            console.habits.appearance = "dark"
        save_job(Job(path="a.jsonl", interval="0"), "job.json")
        console.jobs.open(Path("job.json"))
        for sent in range(1, 5):
            console.step()
            await until(lambda sent=sent: (now := console.player.snapshot) and now.summary.success == sent)
        console.player.stop()
        await console.player.finished()
        opened.close_unasked()
        await console.close()

    with event_loop() as loop:
        loop.run_until_complete(work())


def main():
    os.environ["XDG_CACHE_HOME"] = str(WORK / "own-cache")
    server = Server(WORK / "own-plain-server")
    try:
        checkpoints(server)
        file_outputs()
        jetstream()
        follow(server, "follow", rotate=False)
        follow(server, "rotated", rotate=True)
        capture(server)
        dead_letters(server)
        job_with_most_options()
        window(server)
        shutil.copytree(WORK, STORED, ignore=shutil.ignore_patterns("own-*"))
    finally:
        server.kill()
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
