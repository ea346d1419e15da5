from tests.support.archives import records, write_lines
from tests.support.nats import Client


def test_serve_prints_its_url_and_its_streams_outlast_it(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", records(3))
    for option in (["--create-stream", "KEPT"], ["--jetstream"]):
        serving = command("serve", "--port", 0, "--store", "store", wait=False)
        url = serving.stdout.readline().strip()
        subscriber = Client(int(url.rpartition(":")[2]), "events.>")
        assert url.startswith("nats://127.0.0.1:")
        assert command("play", "a.jsonl", "--server", url, *option).returncode == 0
        assert subscriber.payloads(3) == records(3)
        serving.terminate()
        assert serving.wait() == 0


def test_a_second_serve_is_refused_the_store_of_the_first(command):
    with command("serve", "--port", 0, "--store", "store", wait=False) as first:
        first.stdout.readline()
        second = command("serve", "--port", 0, "--store", "store")
        first.terminate()
    assert second.returncode == 2 and "its own --store" in second.stderr
