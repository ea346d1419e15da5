"""Files at URLs, from a web server on loopback that can misbehave."""

import os
import re
import sys
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from replay_console.core import DestinationError, Job, JobError, command_line, load_job, play, save_job
from replay_console.core.archive.paths import find_files
from tests.support.archives import played, records

LINES = records(300_000)
CONTENT = b"".join(line + b"\n" for line in LINES)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.requests.append(self.path)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "") if site.has_ranges else None
        start = int(wanted[1]) if wanted else 0
        if (status := site.status_of(start)) != 200:
            return self.send_error(status)
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", len(site.content) - start)
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{len(site.content) - 1}/{len(site.content)}")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(site.content[start:][: site.bytes_before_a_drop])

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    for name in [name for name in os.environ if "PROXY" in name.upper()]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url = f"http://127.0.0.1:{site.server_port}/logs/a%20b.jsonl"
        site.content, site.requests, site.has_ranges, site.bytes_before_a_drop = CONTENT, [], True, None
        site.status_of = lambda start: 200
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield site
        site.shutdown()


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_url_is_read_from_any_offset(site, has_ranges):
    site.has_ranges = has_ranges
    with closing(find_files(Job(path=site.url))[0].open_raw()) as file:
        for offset in (0, 3_000_000, 3_000_100, 3_700_000, 5, len(CONTENT) - 9):
            file.seek(offset)
            assert file.read(9) == CONTENT[offset : offset + 9]
        assert file.read(9) == b""


def test_dropped_downloads_and_passing_errors_lose_nothing(site):
    site.bytes_before_a_drop, site.status_of = (
        700_001,
        lambda start: 503 if len(site.requests) % 3 == 0 else 200,
    )
    assert played(Job(path=site.url)) == (LINES, [])


def test_a_lost_site_ends_the_run_so_that_it_can_resume(site, tmp_path):
    job, seen = Job(path=site.url, checkpoint=str(tmp_path / "at"), interval="0", retry_for="100ms"), []
    site.bytes_before_a_drop, site.status_of = 1_200_000, lambda start: 503 if start > 2_000_000 else 200
    summary = play(job, output=lambda message: seen.append(message.data))
    assert summary.exit_code == 3 and "503" in summary.error and 0 < len(seen) < len(LINES)
    site.status_of = lambda start: 200
    assert play(job, output=lambda message: seen.append(message.data)).exit_code == 0
    assert seen == LINES


def test_a_site_without_tags_or_times_is_known_by_its_first_bytes(site, tmp_path):
    job = Job(path=site.url, checkpoint=str(tmp_path / "at"), limit=1)
    play(job, output=lambda message: None)
    site.content = CONTENT.replace(b"777", b"778")
    with pytest.raises(JobError, match="has changed"):
        play(job, output=pytest.fail)


@pytest.mark.parametrize(("status", "exit_code"), [(200, 0), (404, 2), (403, 3), (400, 3)])
def test_a_signature_reaches_the_site_and_no_message_or_file(site, command, tmp_path, status, exit_code):
    site.status_of = lambda start: status
    done = command(
        "play",
        f"{site.url}?sig=hunter%2B2",
        "--limit",
        1,
        "--out",
        "-",
        "--checkpoint",
        "at",
        "--summary",
        "end",
    )
    assert done.returncode == exit_code and set(site.requests) == {"/logs/a%20b.jsonl?sig=hunter%2B2"}
    assert "hunter" not in done.stderr + "".join(path.read_text() for path in tmp_path.iterdir())


def test_a_site_that_is_down_is_a_passing_failure(site):
    site.shutdown()
    site.server_close()
    with pytest.raises(DestinationError, match=r"cannot read http.*refused"):
        find_files(Job(path=site.url, retry_for="0"))


def test_a_missing_library_is_named_with_its_install_command(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    with pytest.raises(JobError, match=r"pip install 'replay-console\[buckets\]'"):
        find_files(Job(path=site.url))


def test_a_saved_job_and_a_copied_command_take_the_query_from_the_environment(site, tmp_path, monkeypatch):
    job = Job(path=f"{site.url}?sig=hunter%2B2", limit=1)
    save_job(job, tmp_path / "job.json")
    assert "hunter" not in (tmp_path / "job.json").read_text() + command_line(job)
    monkeypatch.delenv("REPLAY_URL_QUERY", raising=False)
    with pytest.raises(JobError, match="REPLAY_URL_QUERY"):
        play(load_job(tmp_path / "job.json"), output=pytest.fail)
    monkeypatch.setenv("REPLAY_URL_QUERY", "sig=hunter%2B2")
    assert play(load_job(tmp_path / "job.json"), output=lambda message: None).success == 1
    assert set(site.requests) == {"/logs/a%20b.jsonl?sig=hunter%2B2"}


def test_a_message_about_mixed_sources_leaves_the_query_out(site):
    with pytest.raises(JobError, match="different kinds") as raised:
        play(Job(path=[f"{site.url}?sig=hunter", "stream:A"]), output=pytest.fail)
    assert "hunter" not in str(raised.value)
