"""Plays archives into NATS. docs/python-api.md describes the names exported here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from replay_console.core.errors import DestinationError as DestinationError
    from replay_console.core.errors import JobError as JobError
    from replay_console.core.errors import ReplayError as ReplayError
    from replay_console.core.job.files import load_job as load_job
    from replay_console.core.job.files import save_job as save_job
    from replay_console.core.job.model import Job as Job
    from replay_console.core.job.model import OutputSpec as OutputSpec
    from replay_console.core.job.model import Ports as Ports
    from replay_console.core.job.secrets import Secrets as Secrets
    from replay_console.core.nats.local_server import LocalServer as LocalServer
    from replay_console.core.outcome import Summary as Summary
    from replay_console.core.outputs.function import Message as Message
    from replay_console.core.recording.recorder import Recorder as Recorder
    from replay_console.core.replay import Replay as Replay
    from replay_console.core.replay import play as play

# Loaded on first use, so that a worker process or `--help` does not pay for the whole engine.
_HOMES = {
    "DestinationError": "errors",
    "JobError": "errors",
    "ReplayError": "errors",
    "load_job": "job.files",
    "save_job": "job.files",
    "Job": "job.model",
    "OutputSpec": "job.model",
    "Ports": "job.model",
    "Secrets": "job.secrets",
    "LocalServer": "nats.local_server",
    "Summary": "outcome",
    "Message": "outputs.function",
    "Recorder": "recording.recorder",
    "Replay": "replay",
    "play": "replay",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
