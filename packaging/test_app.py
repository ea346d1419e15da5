"""Runs the built app from another folder, with no Python on the PATH: `pytest packaging`."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from zipfile import ZipFile

import fastavro
import msgspec
import nkeys
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from tests.support.buckets import BucketServer
from tests.support.nats import Server, wait_until
from tests.support.services import acknowledge, consume, serve
from tests.support.streams import api, create_stream, stream_payloads

BUILT = Path(__file__).parents[1] / "dist" / "replay-console"
ROWS = [b'{"n":"1"}', b'{"n":"2"}']
LINES = b"\n".join(ROWS)
VALUES = list(map(json.loads, ROWS))
ARCHIVES = {
    "a.jsonl": LINES,
    "a.json": b"[%b]" % b",".join(ROWS),
    "a.csv": b"n\n1\n2\n",
    "a.tsv": b"n\n1\n2\n",
    "a.xml": b"<all><one><n>1</n></one><one><n>2</n></one></all>",
    "a.txt": LINES,
    "a.jsonl.gz": gzip.compress(LINES),
    "a.jsonl.bz2": bz2.compress(LINES),
    "a.jsonl.xz": lzma.compress(LINES),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return shutil.copytree(BUILT, tmp_path_factory.mktemp("moved") / "app", symlinks=True) / "replay-console"


@pytest.fixture
def app(program, tmp_path):
    def run(*arguments, code=0, **variables):
        bare = {"PATH": "", "HOME": str(tmp_path), "LANG": "C.UTF-8", **variables}
        bare |= {name: os.environ[name] for name in ("DISPLAY", "XAUTHORITY") if name in os.environ}
        done = subprocess.run([program, *arguments], cwd=tmp_path, env=bare, capture_output=True, timeout=120)
        assert done.returncode == code, done.stderr.decode()
        assert b"Traceback" not in done.stderr, done.stderr.decode()  # as from a helper process
        return done.stdout

    (tmp_path / "a.jsonl").write_bytes(LINES)
    return run


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path / "server")
    yield server
    server.kill()


@pytest.mark.parametrize("name", ARCHIVES)
def test_each_format_replays(app, server, tmp_path, name):
    (tmp_path / name).write_bytes(ARCHIVES[name])
    subscriber = server.subscribe()
    app("play", name, "--server", server.url)
    assert subscriber.payloads(2) == ROWS


@pytest.mark.parametrize(
    "name", ["a.parquet", "snappy.avro", "zstandard.avro", "a.xlsx", "a.zip", "a.tar.gz"]
)
def test_each_binary_format_replays(app, tmp_path, name):
    path = tmp_path / name
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(VALUES), path)
    elif path.suffix == ".avro":
        with path.open("wb") as file:
            schema = {"type": "record", "name": "row", "fields": [{"name": "n", "type": "string"}]}
            fastavro.writer(file, schema, VALUES, path.stem)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for cell in "n12":
            book.active.append([cell])
        book.save(path)
    else:
        with ZipFile(path, "w") if path.suffix == ".zip" else tarfile.open(path, "w:gz") as packed:
            (packed.write if path.suffix == ".zip" else packed.add)(tmp_path / "a.jsonl", "a.jsonl")
    assert app("play", name, "--out", "-").split() == ROWS


@pytest.mark.parametrize(
    ("content", "decoding"),
    [
        (b"n=7 level=info\n", ["--parse", "logfmt"]),
        (b"took 7 ms\n", ["--parse", r"took (?P<n>\d+) ms"]),
        (msgspec.msgpack.encode({"n": 7}), ["--codec", "msgpack"]),
        (b"\x08\x07", ["--codec", "protobuf:row.proto:Row"]),
    ],
)
def test_each_decoder_gives_fields(app, server, tmp_path, content, decoding):
    (tmp_path / "row").write_bytes(content)
    (tmp_path / "row.proto").write_text(
        'syntax = "proto3"; import "google/protobuf/timestamp.proto";'
        "message Row { int32 n = 1; google.protobuf.Timestamp at = 2; }"
    )
    subscriber = server.subscribe("rows.7")
    app("play", "row", *decoding, "--subject", "rows.{n}", "--server", server.url)
    assert subscriber.payloads(1) == [content.removesuffix(b"\n")]


def test_a_bucket_replays(app, tmp_path):
    bucket = BucketServer(tmp_path)
    try:
        bucket.put("logs/a.jsonl.gz", gzip.compress(LINES))
        assert app("play", "s3://archive/logs/", "--out", "-", **bucket.environment).split() == ROWS
    finally:
        bucket.kill()


def test_a_stream_is_played_and_compared(app, server):
    app("play", "a.jsonl", "--server", server.url, "--create-stream", "KEPT")
    assert app("play", "stream:KEPT", "--server", server.url, "--out", "-").split() == ROWS
    app("diff", "a.jsonl", "stream:KEPT", "--server", server.url)


def test_a_backup_is_restored_by_the_bundled_server(app, server, tmp_path):
    app("play", "a.jsonl", "--server", server.url, "--create-stream", "KEPT")
    chunks = server.subscribe("chunks")
    described = api(server, "STREAM.SNAPSHOT.KEPT", deliver_subject="chunks")
    wait_until(lambda: b"" in chunks.payloads())
    (tmp_path / "backup").mkdir()
    (tmp_path / "backup" / "backup.json").write_text(json.dumps(described))
    (tmp_path / "backup" / "stream.tar.s2").write_bytes(b"".join(chunks.payloads()))
    assert app("play", "backup", "--out", "-").split() == ROWS


def test_find_and_diff(app, tmp_path):
    for condition in (["--text", "2"], ["--regex", "[2-9]"], ["--where", '.n | test("2")']):
        found = app("find", "a.jsonl", *condition)
        assert ROWS[1] in found and ROWS[0] not in found
    (tmp_path / "b.jsonl").write_bytes(b"\n".join(reversed(ROWS)))
    app("diff", "a.jsonl", "b.jsonl", code=1)
    app("diff", "a.jsonl", "b.jsonl", "--unordered")
    app("diff", "a.jsonl", "b.jsonl", "--key", "n", "--unordered", "--junit", "diff.xml")


def test_stamps_are_read_sorted_and_replaced(app, tmp_path):
    rows = [b'{"n":%d,"at":"2026-01-15T00:00:00.%06dZ"}' % (n, 99_999 - n) for n in range(100_000)]
    (tmp_path / "b.jsonl").write_bytes(b"\n".join(rows))
    options = ["--timestamp", "at", "--timezone", "Europe/Paris", "--sort", "--out", "-"]
    assert app("play", "b.jsonl", *options).split() == rows[::-1]
    [retimed] = app("play", "b.jsonl", *options, "--retime", "--limit", "1").split()
    assert retimed.startswith(b'{"n":99999,') and retimed != rows[-1]


def test_masks_windows_and_faults(app):
    masked = [json.loads(line) for line in app("play", "a.jsonl", "--mask", "n", "--out", "-").split()]
    assert len(masked) == 2 and masked != VALUES
    assert b",".join(ROWS) in app("play", "a.jsonl", "--window", "2", "--out", "-")
    doubled = app("play", "a.jsonl", "--fault", "duplicate=100%", "--seed", "1", "--out", "-")
    assert sorted(doubled.split()) == sorted(ROWS * 2)


def test_a_service_is_waited_for_and_asked(app, server, tmp_path):
    create_stream(server)
    consume(server, acknowledge)
    checks = ["--require", ".success == 2", "--junit", "play.xml", "--server", server.url]
    app("play", "a.jsonl", "--wait-for", "EVENTS/worker", *checks)
    assert stream_payloads(server) == ROWS
    serve(server, "quote", lambda client, message: client.publish(message.reply, message.data))
    app("play", "a.jsonl", "--subject", "quote", "--request", "--capture-to", "got.jsonl", *checks)
    assert app("play", "got.jsonl", "--out", "-").split() == ROWS


def test_a_ramp_is_captured_and_timed(app, server):
    serve(server, "in", lambda client, message: client.publish("out", message.data))
    load = ["--ramp", "200:1s", "--map", ".n = $seq", "--subject", "in", "--server", server.url]
    summary = json.loads(app("play", "a.jsonl", *load, "--capture", "out", "--key", "n", "--summary", "-"))
    assert summary["success"] == summary["captured"] == summary["latency"]["count"] == 100


def test_an_old_encoding_is_read_and_a_finished_job_is_not_repeated(app, tmp_path):
    (tmp_path / "b.csv").write_text("n\n東京\n", encoding="shift_jis")
    options = ["--encoding", "shift_jis", "--checkpoint", "place.json", "--out", "-"]
    assert json.loads(app("play", "b.csv", *options)) == {"n": "東京"}
    assert app("play", "b.csv", *options) == b""


def test_tls_and_an_nkey_log_in(app, tmp_path):
    key = nkeys.from_seed(nkeys.encode_seed(os.urandom(32), nkeys.PREFIX_BYTE_USER))
    (tmp_path / "user.nk").write_bytes(key.seed)
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    server = Server(
        tmp_path / "server",
        f'tls {{ cert_file: "{tmp_path}/cert.pem", key_file: "{tmp_path}/key.pem" }}\n'
        f"authorization {{ users: [{{nkey: {key.public_key.decode()}}}] }}",
    )
    try:
        login = ["--server", server.url, "--tls-ca", "cert.pem", "--nkey", "user.nk"]
        app("play", "a.jsonl", *login, "--expect", "2")
    finally:
        server.kill()


def test_zstd_selectors_jq_and_workers_are_bundled(app):
    app("play", "a.jsonl", "--wrap", "row", "--out", "b.jsonl.zst")
    shaped = app(
        "play", "b.jsonl.zst", "--select", "$.row", "--map", ".n |= tonumber", "--workers", "2", "--out", "-"
    )
    assert shaped.split() == [b'{"n":1}', b'{"n":2}']
    assert json.loads(app("inspect", "b.jsonl.zst", "--json"))["records"] == 2


def test_a_capture_is_recorded_and_played(app, server):
    app("play", "a.jsonl", "--server", server.url, "--create-stream", "KEPT", "--metrics-port", "0")
    app(
        "record",
        "events.>",
        "--stream",
        "KEPT",
        "--limit",
        "2",
        "--out",
        "capture.jsonl",
        "--server",
        server.url,
    )
    subscriber = server.subscribe()
    app("play", "capture.jsonl", "--server", server.url)
    assert subscriber.payloads(2) == ROWS


def test_a_follow_reads_what_is_there(app):
    assert app("play", "a.jsonl", "--follow", "--limit", "1", "--out", "-").split() == ROWS[:1]


def test_the_bundled_server_runs(app):
    assert (
        json.loads(app("play", "a.jsonl", "--local", "--create-stream", "S", "--summary", "-"))["success"]
        == 2
    )


def test_the_window_replays(app, server, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps({"path": "a.jsonl", "server": server.url}))
    subscriber = server.subscribe()
    app("gui", "job.json", "--start", "--quit")
    assert subscriber.payloads(2) == ROWS


def test_the_demo_plays_to_its_end_in_the_window_and_in_the_terminal(app):
    app("demo", "--quit")
    assert b"byte for byte" in app("demo", "--terminal")


@pytest.mark.skipif(sys.platform != "linux", reason="only there does Qt bring its Unicode data")
def test_the_trimmed_unicode_data_sorts_file_names_as_the_whole_does(program):
    sort = """if True:
        from PySide6.QtCore import QCollator, QLocale
        for locale in QLocale.matchingLocales(QLocale.AnyLanguage, QLocale.AnyScript, QLocale.AnyCountry):
            collator = QCollator(locale)
            collator.setNumericMode(True)
            print(sorted("z ä a B log10 log2 é ch h ı I 中 啊 я ß".split(), key=collator.sortKey))
    """
    [trimmed] = program.parent.glob("_internal/libicudata.so.*")
    whole, ours = (
        subprocess.check_output([sys.executable, "-c", sort], env=os.environ | more, stderr=subprocess.STDOUT)
        for more in ({}, {"LD_PRELOAD": str(trimmed)})
    )
    assert ours == whole and len(set(whole.splitlines())) > 5
    assert trimmed.stat().st_size < 5e6


def test_the_sample_and_the_licences_come_along(app, program):
    [sample] = program.parent.rglob("events.jsonl")
    assert app("play", sample, "--out", "-") == sample.read_bytes()
    index = (program.parent / "_internal" / "licenses" / "INDEX.txt").read_text()
    assert all(name in index for name in ("nats-server", "Qt", "nats-py", "msgspec"))
