import base64
import json
import os
import subprocess
import time
from pathlib import Path

import nkeys
import pytest

from replay_console.core import Job, Recorder, Replay, play
from replay_console.core.errors import DestinationError, JobError
from tests.support.nats import SERVER, free_port, wait_until


@pytest.fixture
def delivers(archive):
    return lambda **options: play(Job(path=archive(3)[0], interval="0", **options)).success == 3


@pytest.fixture
def refusal(archive):
    def attempt(kind=DestinationError, **options):
        with pytest.raises(kind) as caught:
            Replay(Job(path=archive(3)[0], **options)).start()
        return str(caught.value)

    return attempt


def test_an_absent_server_is_named_with_the_cause(refusal):
    url = f"nats://127.0.0.1:{free_port()}"
    assert refusal(server=url) == f"cannot connect to {url}: connection refused"


def test_the_first_seed_that_answers_is_used(server, delivers):
    subscriber = server.subscribe()
    assert delivers(server=f"127.0.0.1:{free_port()}, {server.url}")
    assert len(subscriber.payloads(3)) == 3


def test_user_and_password(start_server, delivers, refusal, monkeypatch):
    server = start_server('authorization { user: ann, password: "s3cr@t" }')
    subscriber = server.subscribe(**{"user": "ann", "pass": "s3cr@t"})
    assert "it needs credentials" in refusal(server=server.url)
    assert "authorization violation" in refusal(server=server.url.replace("//", "//ann:wrong@"))
    assert delivers(server=server.url.replace("//", "//ann:s3cr@t@"))
    monkeypatch.setenv("NATS_PASSWORD", "s3cr@t")
    assert delivers(server=server.url, user="ann")
    assert len(subscriber.payloads(6)) == 6


def test_token(start_server, delivers, refusal, monkeypatch):
    server = start_server("authorization { token: sesame }")
    monkeypatch.setenv("NATS_TOKEN", "barley")
    assert "authorization violation" in refusal(server=server.url)
    monkeypatch.setenv("NATS_TOKEN", "sesame")
    assert delivers(server=server.url)


def save_context(**fields):
    folder = Path(os.environ["XDG_CONFIG_HOME"]) / "nats" / "context"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "staging.json").write_text(json.dumps(fields))
    return "staging"


def embedded(data):
    return f"data:;base64,{base64.b64encode(data).decode()}"


def test_a_context_by_name(start_server, delivers):
    server = start_server("authorization { token: sesame }")
    assert delivers(context=save_context(url=server.url, token="sesame"))
    assert delivers(context=save_context(url=server.url, token=embedded(b"sesame")))


@pytest.mark.parametrize("password", ["s3cret", "wr0ng"])
def test_a_password_in_a_url_is_written_nowhere(start_server, archive, command, tmp_path, password):
    server = start_server("authorization { user: ann, password: s3cret }")
    url = server.url.replace("//", f"//ann:{password}@")
    done = command("play", archive(3)[0], "--server", url, "--summary", "summary", "--checkpoint", "place")
    assert done.returncode == (0 if password == "s3cret" else 3)
    assert password not in done.stdout + done.stderr + "".join(map(Path.read_text, tmp_path.iterdir()))


def new_key(kind):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), kind))


def test_nkey(start_server, delivers, refusal, tmp_path):
    key = new_key(nkeys.PREFIX_BYTE_USER)
    server = start_server(f"authorization {{ users: [{{nkey: {key.public_key.decode()}}}] }}")
    file = tmp_path / "user.nk"
    file.write_bytes(key.seed + b"\r\n")
    assert delivers(server=server.url, nkey=str(file))
    assert delivers(context=save_context(url=server.url, nkey=embedded(key.seed)))
    file.write_bytes(new_key(nkeys.PREFIX_BYTE_USER).seed)
    assert "authorization violation" in refusal(server=server.url, nkey=str(file))
    file.write_bytes(key.public_key)
    assert "holds no user nkey seed" in refusal(JobError, server=server.url, nkey=str(file))


def jwt(issuer, subject, kind, **claims):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode(), "iat": int(time.time())}
    parts = ({"typ": "JWT", "alg": "ed25519-nkey"}, {**body, "nats": {"type": kind, "version": 2, **claims}})
    signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encoded(issuer.sign(signed))).decode()


def test_creds(start_server, delivers, refusal, tmp_path):
    operator, user = new_key(nkeys.PREFIX_BYTE_OPERATOR), new_key(nkeys.PREFIX_BYTE_USER)
    system, account = new_key(nkeys.PREFIX_BYTE_ACCOUNT), new_key(nkeys.PREFIX_BYTE_ACCOUNT)
    unlimited = {"subs": -1, "data": -1, "payload": -1}
    preload = "\n".join(
        f"{one.public_key.decode()}: {jwt(operator, one, 'account', limits={'conn': -1, **unlimited})}"
        for one in (system, account)
    )
    server = start_server(
        f"operator: {jwt(operator, operator, 'operator')}\nsystem_account: {system.public_key.decode()}\n"
        f"resolver: MEMORY\nresolver_preload {{\n{preload}\n}}"
    )
    file = tmp_path / "user.creds"

    def write(issuer):
        file.write_text(
            f"-----BEGIN NATS USER JWT-----\n{jwt(issuer, user, 'user', **unlimited)}\n"
            "------END NATS USER JWT------\n\n"
            f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n",
            newline="\r\n",
        )

    write(account)
    assert delivers(server=server.url, creds=str(file))
    signed, bearer = (jwt(account, user, "user", bearer_token=flag, **unlimited) for flag in (False, True))
    for login in (
        {"creds": f"file://{file}"},
        {"creds": embedded(file.read_bytes())},
        {"user_jwt": signed, "user_seed": embedded(user.seed)},
        {"user_jwt": bearer},
    ):
        assert delivers(context=save_context(url=server.url, **login))
    write(new_key(nkeys.PREFIX_BYTE_ACCOUNT))
    assert "authorization violation" in refusal(server=server.url, creds=str(file))
    file.write_bytes(user.seed)
    assert "holds no user JWT" in refusal(JobError, server=server.url, creds=str(file))


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """A private authority, the certificates that it signed, and a stranger's."""
    folder = tmp_path_factory.mktemp("pki")
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    for name, extra in {"ca": "", "stranger": "", "server": signed, "client": signed}.items():
        line = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        line += f" -subj /CN={name} -keyout {name}.key -out {name}.pem {extra}"
        subprocess.run(line.split(), cwd=folder, check=True, capture_output=True)
    return lambda name: str(folder / name)


def tls_config(pki, extra=""):
    return (
        f'tls {{ cert_file: "{pki("server.pem")}", key_file: "{pki("server.key")}", timeout: 10\n{extra} }}'
    )


def test_tls_with_a_private_authority_is_verified(start_server, pki, delivers, refusal):
    server = start_server(tls_config(pki))
    assert delivers(server=server.url, tls_ca=pki("ca.pem"))
    assert delivers(server=server.url, tls_ca=pki("ca.pem"), create_stream="EVENTS")
    assert "is not trusted" in refusal(server=server.url)
    assert "is not trusted" in refusal(server=server.url, tls_ca=pki("stranger.pem"))
    assert "mismatch" in refusal(server=f"localhost:{server.port}", tls_ca=pki("ca.pem"))
    assert "PEM certificate" in refusal(JobError, server=server.url, tls_ca=pki("ca.key"))


def test_client_certificates(start_server, pki, delivers, refusal):
    server = start_server(tls_config(pki, f'ca_file: "{pki("ca.pem")}", verify: true'))
    trusting = {"server": server.url, "tls_ca": pki("ca.pem")}
    assert delivers(**trusting, tls_cert=pki("client.pem"), tls_key=pki("client.key"))
    assert "--tls-cert" in refusal(**trusting)
    assert "--tls-cert" in refusal(**trusting, tls_cert=pki("stranger.pem"), tls_key=pki("stranger.key"))
    assert "its unencrypted key" in refusal(JobError, **trusting, tls_cert=pki("client.pem"))


def test_asking_for_tls_never_falls_back_to_plain_text(server, refusal):
    assert "does not offer TLS" in refusal(server=server.url.replace("nats:", "tls:"))
    assert "does not offer TLS" in refusal(server=server.url, tls_first=True)


def test_without_an_authority_the_systems_are_used(start_server, pki, delivers, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", pki("ca.pem"))
    assert delivers(server=start_server(tls_config(pki)).url)


def test_tls_before_the_greeting(start_server, pki, delivers):
    if "v2.9." in subprocess.run([SERVER, "--version"], capture_output=True, text=True).stdout:
        pytest.skip("it needs nats-server 2.10")
    server = start_server(tls_config(pki, "handshake_first: true"))
    assert delivers(server=server.url, tls_ca=pki("ca.pem"), tls_first=True, create_stream="EVENTS")


def test_a_record_over_its_accounts_max_payload_fails_alone(start_server, tmp_path):
    server = start_server("accounts { A: { users: [{user: u, password: p}], limits: {max_payload: 100} } }")
    subscriber = server.subscribe(**{"user": "u", "pass": "p"})
    (tmp_path / "a.txt").write_text(f"one\n{'x' * 101}\nthree\n")
    summary = play(Job(path=str(tmp_path / "a.txt"), server=server.url.replace("//", "//u:p@"), interval="0"))
    assert (summary.failed, summary.exit_code, subscriber.payloads(2)) == (1, 1, [b"one", b"three"])


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_play_and_record_move_to_an_advertised_server(start_server, pki, archive, tmp_path, is_encrypted):
    route, tls = free_port(), tls_config(pki) if is_encrypted else ""
    first = start_server(f"{tls}\njetstream: false\ncluster {{ name: c, listen: 127.0.0.1:{route} }}")
    second = start_server(
        f"{tls}\njetstream: false\n"
        f"cluster {{ name: c, listen: 127.0.0.1:{free_port()}, routes: [nats://127.0.0.1:{route}] }}"
    )
    wait_until(lambda: "Route connection created" in first.log.read_text())
    connection = {"server": first.url, "tls_ca": pki("ca.pem") if is_encrypted else None}
    notes, (path, lines) = [], archive(3)
    replay = Replay(Job(path=path, interval="0", **connection))
    with Recorder(
        tmp_path / "c", "events.>", limit=3, connection=Job(**connection), on_note=notes.append
    ) as recorder:
        replay.start(paused=True)
        first.kill()
        wait_until(lambda: "Listening again." in map(str, notes))
        replay.resume()
        assert (replay.wait(60).exit_code, recorder.wait(60).gaps) == (0, 1)
    recorded = map(json.loads, (tmp_path / "c").read_text().splitlines())
    assert [line["text"].encode() for line in recorded if "text" in line] == lines
    assert second.process.poll() is None
