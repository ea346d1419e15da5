"""The recorder's process. It records until it is sent anything, or its pipe closes."""

from multiprocessing.connection import Connection

from replay_console.gui.processes.engine import for_private_server

REPORT_EVERY = 0.25  # seconds


def record(pipe: Connection) -> None:
    """Reports pairs: the recording so far, and whether it is over."""
    from replay_console.core import Recorder

    path, subjects, job, secrets = pipe.recv()
    connection = for_private_server(job)
    # The file dialog has asked before replacing a file.
    with Recorder(path, subjects, overwrite=True, connection=connection, secrets=secrets) as recorder:
        while recorder.wait(0) is None:
            pipe.send((recorder.snapshot(), False))
            if pipe.poll(REPORT_EVERY):
                break
    pipe.send((recorder.snapshot(), True))
