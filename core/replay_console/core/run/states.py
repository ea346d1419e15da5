"""The states of a run, and every way from one to another. There is no I/O here."""

from typing import Literal

from replay_console.core.outcome import State

Change = Literal["start", "open", "pause", "resume", "stop", "end"]

# "open" means that the outputs are open, and "stop" that nothing more will be sent.
_NEXT: dict[State, dict[Change, State]] = {
    "idle": {"start": "starting"},
    "starting": {"open": "playing", "stop": "draining", "end": "done"},
    "playing": {"pause": "paused", "stop": "draining", "end": "done"},
    "paused": {"resume": "playing", "stop": "draining", "end": "done"},
    "draining": {"end": "done"},
    "done": {},
}


def state_allows(state: State, change: Change) -> bool:
    """A run is under way for as long as it allows "end"."""
    return change in _NEXT[state]


def state_after(state: State, change: Change) -> State:
    """A change that the state does not allow is ignored, since a control may arrive at any moment."""
    return _NEXT[state].get(change, state)


def is_sending(state: State) -> bool:
    """Or paused, and ready to."""
    return state in ("playing", "paused")
