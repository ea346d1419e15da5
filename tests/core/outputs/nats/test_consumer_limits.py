import time

from replay_console.core import Job, Replay, play
from tests.support.streams import create_stream, stream_size


def test_a_late_resume_reads_the_stream_within_low_limits_for_consumers(start_server, archive, tmp_path):
    server = start_server(f'jetstream {{ store_dir: "{tmp_path}", limits {{ max_request_batch: 7 }} }}')
    create_stream(server, duplicate_window=10**8, consumer_limits={"inactive_threshold": 10**9})
    checkpoint = tmp_path / "place"
    job = Job(
        path=archive(100)[0], server=server.url, jetstream=True, interval="0", checkpoint=str(checkpoint)
    )
    replay = Replay(job)
    replay.start(paused=True)
    as_if_killed = checkpoint.read_bytes()
    replay.resume()
    assert replay.wait(60).success == 100
    checkpoint.write_bytes(as_if_killed)
    time.sleep(0.3)  # at least the duplicate window
    assert (play(job).success, stream_size(server)) == (100, 100)
