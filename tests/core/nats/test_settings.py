import json
import os
from pathlib import Path

import pytest

from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.nats.settings import ConnectionSettings


def settings(**options):
    return ConnectionSettings.of(Job(**options), Secrets())


def save_context(**fields):
    folder = Path(os.environ["XDG_CONFIG_HOME"]) / "nats" / "context"
    folder.mkdir(parents=True)
    (folder / "staging.json").write_text(json.dumps({"description": "", "token": "", **fields}))
    (folder.parent / "context.txt").write_text("staging")


def test_options_win_over_a_context_and_that_over_the_environment(monkeypatch):
    monkeypatch.setenv("NATS_URL", "environment")
    monkeypatch.setenv("NATS_TOKEN", "token")
    save_context(url="context", user="ann", password="hers", jetstream_domain="hub")
    assert settings().servers == ("nats://environment:4222",)
    named = settings(context="staging")
    assert (named.servers, named.user) == (("nats://context:4222",), "ann")
    assert (named.secrets, named.jetstream_api) == (Secrets(password="hers"), "$JS.hub.API")
    given = settings(context="staging", server="option", user="bob")
    assert (given.servers, given.user, given.secrets) == (("nats://option:4222",), "bob", Secrets())


def test_a_local_server_is_sent_no_credentials(monkeypatch):
    monkeypatch.setenv("NATS_TOKEN", "token")
    monkeypatch.setenv("NATS_CREDS", "/missing")
    local = settings(local=True, server="nats://127.0.0.1:5")
    assert (local.secrets, local.creds) == (Secrets(), None)


def test_the_login_in_nats_url_goes_to_that_server_alone(monkeypatch):
    monkeypatch.setenv("NATS_URL", "nats://ann:p@ss@one:1")
    assert (settings().user, settings().secrets.password) == ("ann", "p@ss")
    assert settings().describe() == "nats://one:1"
    assert "p@ss" not in repr(settings())
    assert (settings(server="two").user, settings(server="two").secrets) == (None, Secrets())


def test_lists_of_servers_are_read_as_people_type_them():
    servers = settings(server=" a:1, TLS://B/ ,[::1]:3").servers
    assert servers == ("nats://a:1", "tls://b:4222", "nats://[::1]:3")


@pytest.mark.parametrize("server", ["http://a", "a:port", "nats://", "a:70000", "a..b", ","])
def test_a_malformed_server_is_a_job_error(server):
    with pytest.raises(JobError, match="server"):
        settings(server=server)


def test_a_context_expands_its_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYS", str(tmp_path))
    (tmp_path / "ca.pem").touch()
    save_context(ca="$KEYS/ca.pem")
    assert settings(context="staging").tls_ca == tmp_path / "ca.pem"


def test_a_context_that_would_run_a_program_is_refused():
    save_context(creds="op://vault/item")
    with pytest.raises(JobError, match="running a program"):
        settings(context="staging")


def test_a_context_may_refer_to_its_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_PASSWORD", "hers")
    (tmp_path / "token").write_text("sesame\r\n")
    save_context(user="ann", password="env://MY_PASSWORD", token=f"file://{tmp_path}/token", creds="/unused")
    named = settings(context="staging")
    assert (named.secrets, named.creds) == (Secrets(password="hers", token="sesame"), None)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"socks_proxy": "socks5://ann:czNjcmV0@proxy"}, "socks_proxy is not supported"),
        ({"windows_cert_store": "machine"}, "windows_cert_store is not supported"),
        ({"token": "env://NOT_THERE"}, "variable NOT_THERE"),
        ({"token": "data:,czNjcmV0"}, "token is not of the form"),
        ({"key": "data:;base64,czNjcmV0"}, "key must name a file"),
        ({"user_seed": "czNjcmV0"}, "needs a user_jwt"),
        ({"user_jwt": "OP://vault/czNjcmV0"}, "running a program"),
    ],
)
def test_what_a_context_cannot_do_is_refused_by_name_and_shows_no_secret(fields, problem):
    save_context(**fields)
    with pytest.raises(JobError, match=problem) as refusal:
        settings(context="staging")
    assert "czNjcmV0" not in str(refusal.value)


def test_an_unknown_context_lists_the_known_ones():
    save_context()
    with pytest.raises(JobError, match="choose from staging"):
        settings(context="stagign")


def test_a_seed_given_instead_of_its_file_is_not_repeated():
    with pytest.raises(JobError, match=r"^--nkey takes the name of a file, not the key itself$"):
        settings(nkey="SU" + "A" * 56)
