"""Runs the examples in the README and the manual, with every server replaced by the test's own."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from replay_console.cli.commands import commands
from replay_console.core import Job, Replay, load_job, play
from tests.support.archives import write_lines

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
# These have no end, or need a secured server or a plug-in. Their own tests run them.
ONLY_PARSED = {"gui", "serve", "--follow", "--user", "--creds", "--context", "app.logfmt"}


def blocks(language):
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [block for page in PAGES for block in fence.findall(page.read_text(encoding="utf-8"))]


def command_lines():
    lines = (line for block in blocks("sh") for line in block.splitlines())
    return [
        found[1].partition(" | ")[0]
        for line in lines
        if (found := re.search(r"(?:^| )replay-console (\w.*)", line))
    ]


@pytest.fixture
def workplace(tmp_path, server, monkeypatch):
    """A folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NATS_URL", server.url)
    shutil.copytree(ROOT / "examples", "examples")
    event = {"ts": "2026-01-15T02:15:00Z", "type": "error", "status": 500, "meta": {"time": 1768443300}}
    events = [json.dumps(event | {"id": n, "country": "NO"}).encode() for n in range(3)]
    for name in ("events.jsonl", "day.jsonl", "huge.jsonl", "archive/a.jsonl"):
        write_lines(Path(name), events)
    capture = [b'{"format":"replay-console-capture","version":1}']
    capture += [
        json.dumps({"time": 1, "subject": "orders.new", "text": one.decode()}).encode() for one in events
    ]
    write_lines(Path("orders.jsonl"), capture)
    for name, lines in (
        ("logs/a.jsonl.gz", events),
        ("archive/a.jsonl.gz", events),
        ("orders.jsonl.gz", capture),
    ):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(gzip.compress(b"\n".join(lines)))
    write_lines(Path("fixture.csv"), [b"id", *(b"%d" % n for n in range(500))])
    write_lines(Path("orders.csv"), [b"day,id", b"03/04/2026,1"])
    write_lines(Path("access.log"), [b'192.0.2.1 - - [15/Jan/2026:09:30:00 +0000] "GET /" 500'])
    write_lines(Path("broker.log"), [b"[2026-01-15 09:30:00] failed", b"\tat here"])
    Path("export.json").write_text('{"Records": [{"id": 1}]}')
    Path("export.xml").write_text("<all><one><id>1</id></one></all>")
    return tmp_path


@pytest.fixture
def pricing_service(server):
    line = [sys.executable, ROOT / "examples" / "pricing" / "service.py", server.url]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as service:
        service.stdout.readline()
        yield
        service.kill()


@pytest.mark.parametrize("line", command_lines())
def test_a_command_in_the_manual_works(workplace, server, command, line, request):
    if "examples/pricing" in line:
        request.getfixturevalue("pricing_service")
        line = line.replace("20000:10s", "2000:500ms")
    words = shlex.split(re.sub(r"--server \S+", f"--server {server.url}", line), comments=True)
    commands.get_command(None, words[0]).make_context(words[0], words[1:])
    if ONLY_PARSED & set(words) or "upper-case" in line:
        return
    if words[0] == "record":
        play(Job(path="orders.jsonl", server=server.url, create_stream="ORDERS"))
        words += ["--duration", "100ms", "--overwrite"]
    if "--jetstream" in words:
        play(Job(path="day.jsonl", server=server.url, create_stream="EVENTS", limit=0))
    if "stream:TEST" in words:
        play(Job(path="fixture.csv", server=server.url, create_stream="TEST", interval="0"))
    done = command(*words)
    assert done.returncode == 0, done.stderr
    if words[0] == "play":
        assert re.search(r"(Finished:|Would send) [1-9]", done.stderr + done.stdout)


@pytest.mark.parametrize(
    "code", blocks("python"), ids=lambda code: code.strip().splitlines()[-1].strip()[:40]
)
def test_python_in_the_manual_works(workplace, server, code):
    os.remove("orders.jsonl")
    if "def test_pricing" in code:
        os.chdir("examples/pricing")
        code = f"from test_pricing import service\n{code}"
    Path("example.py").write_text(code.replace("nats://127.0.0.1:4222", server.url))
    runner = ["-m", "pytest", "-q", "-p", "no:pytest-qt"] if "def test_" in code else []
    done = subprocess.run([sys.executable, *runner, "example.py"], capture_output=True, text=True)
    assert (done.returncode, bool(done.stdout)) == (0, True), done.stdout + done.stderr


@pytest.mark.parametrize("text", [block for block in blocks("json") if '"ports"' in block])
def test_a_job_in_the_manual_is_valid(workplace, text):
    Path("job.json").write_text(text)
    replay = Replay(load_job("job.json"))
    replay.initialize()
    assert replay.snapshot().summary.outputs.keys() == {"all", "errors"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []
