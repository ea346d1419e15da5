import json
import subprocess
import sys
from textwrap import dedent, indent

import pytest

from tests.support.archives import write_lines

pytestmark = pytest.mark.server


@pytest.fixture
def run_test(tmp_path, monkeypatch):
    """Runs one test, whose files are in a folder below the one that pytest starts in."""
    write_lines(tmp_path / "suite" / "in.jsonl", [b'{"id":1,"kind":"a"}', b'{"id":2,"kind":"b"}'])
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # the others take long to load

    def run(body, *options, fixtures="replay"):
        source = f"def test_it({fixtures}):\n{indent(dedent(body), '    ')}\n"
        (tmp_path / "suite" / "test_it.py").write_text(source)
        line = [sys.executable, "-B", "-m", "pytest", "-p", "replay_console.testing.plugin", *options]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_test_without_the_fixture_loads_nothing_heavy(run_test):
    body = """
        import sys
        ours = {name for name in sys.modules if name.startswith(("replay_console.", "msgspec", "nats", "jq"))}
        assert ours == {"replay_console.testing", "replay_console.testing.plugin"}
    """
    done = run_test(body, fixtures="")
    assert done.returncode == 0, done.stdout


def test_a_golden_file_is_written_kept_and_rewritten(run_test, tmp_path):
    body = """
        got = replay.play("in.jsonl", subject="out", capture="out", until_idle="10ms", map="{id, at: now}")
        got.assert_matches("golden/out.jsonl", key="id", ignore=["at"])
    """
    golden = tmp_path / "suite" / "golden" / "out.jsonl"
    done = run_test(body)
    assert done.returncode == 1 and "does not exist; `pytest --update-golden` writes it" in done.stdout

    assert f"golden file updated: {golden} (2 messages)" in run_test(body, "--update-golden").stdout
    written = golden.read_text()
    assert [json.loads(line)["id"] for line in written.splitlines()] == [1, 2]
    assert "updated" not in run_test(body, "--update-golden").stdout and golden.read_text() == written

    golden.write_text('{"id":1}\n')
    assert "extra id=2" in run_test(body).stdout
    assert run_test(body, "--update-golden").returncode == 0 and run_test(body).returncode == 0


@pytest.mark.parametrize(
    ("options", "rules"), [('subject="out.{kind}"', ""), ('subject="out.a", header="K={kind}"', 'header="K"')]
)
def test_a_golden_file_keeps_the_subjects_and_headers_that_count(run_test, tmp_path, options, rules):
    body = f"""
        got = replay.play("in.jsonl", {options}, capture="out.*", until_idle="10ms", map="{{kind}}")
        got.assert_matches("out.jsonl.gz", ignore="kind", {rules})
    """
    assert run_test(body, "--update-golden").returncode == 0
    assert run_test(body).returncode == 0
    write_lines(tmp_path / "suite" / "in.jsonl", [b'{"kind":"a"}', b'{"kind":"c"}'])
    assert "1 changed" in run_test(body).stdout


def test_a_golden_file_may_have_braces_in_its_path(run_test, tmp_path):
    body = """
        got = replay.play("in.jsonl", subject="out", capture="out", until_idle="10ms")
        got.assert_matches("{kind}/{id}.jsonl")
    """
    assert run_test(body, "--update-golden").returncode == 0
    suite = tmp_path / "suite"
    assert (suite / "{kind}" / "{id}.jsonl").read_text().split() == (suite / "in.jsonl").read_text().split()
    assert run_test(body).returncode == 0


def test_a_golden_file_of_a_type_that_cannot_be_written_is_left_alone(run_test, tmp_path):
    golden = tmp_path / "suite" / "out.parquet"
    golden.write_bytes(b"PAR1")
    body = (
        'replay.play("in.jsonl", subject="a", capture="a", until_idle="10ms").assert_matches("out.parquet")'
    )
    done = run_test(body, "--update-golden")
    assert (done.returncode, golden.read_bytes()) == (1, b"PAR1") and "name it .jsonl" in done.stdout


def test_a_failed_run_fails_the_test_and_updates_nothing(run_test, tmp_path):
    body = 'replay.play("in.jsonl", subject="out", request=True).assert_matches("out.jsonl")'
    done = run_test(body, "--update-golden")
    assert done.returncode == 1 and not (tmp_path / "suite" / "out.jsonl").exists()
    assert "The replay failed: 2 failures" in done.stdout and "in.jsonl:2: no responder" in done.stdout


def test_only_the_private_server_is_used(run_test, server, monkeypatch, tmp_path):
    heard = server.subscribe(">")
    monkeypatch.setenv("NATS_URL", server.url)
    monkeypatch.setenv("NATS_CREDS", "missing.creds")
    (tmp_path / "suite" / "job.json").write_text(json.dumps({"path": "in.jsonl", "server": server.url}))
    body = """
        import os
        got = replay.play(job="job.json", capture="events.replay", until_idle="10ms", expect=3, check=False)
        assert [value["id"] for value in got.values] == [1, 2] and got.summary.exit_code == 1
        assert got.messages[0].subject == "events.replay" and os.environ["NATS_URL"] == replay.url
    """
    done = run_test(body)
    assert (done.returncode, heard.payloads()) == (0, []), done.stdout
