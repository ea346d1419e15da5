"""What can be said of an option. `model` declares the options themselves."""

from dataclasses import dataclass
from typing import Any, Literal

from replay_console.core.system.plugins import Kind, plugin_names

Group = Literal["source", "pace", "shape", "faults", "destination", "connection", "check", "outcome"]
ValueKind = Literal["flag", "file", "duration", "size", "regex", "exact text", "other"]

# What an option can change. An index depends on the first two, and a checkpoint on the first three.
Effect = Literal[
    "records",  # which records a file holds
    "times",  # the times of those records
    "messages",  # which messages are made of them, and in what order
    "sending",  # only when, where to or how they are sent, so it may change when a run resumes
]

_KINDS: dict[str, ValueKind] = {
    "": "flag", "FILE": "file", "D": "duration", "SIZE": "size", "REGEX": "regex", "TEXT": "exact text",
}  # fmt: skip
_USUAL_EFFECT: dict[Group, Effect] = {
    "source": "records", "pace": "sending", "shape": "messages", "faults": "messages",
    "destination": "sending", "connection": "sending", "check": "sending", "outcome": "sending",
}  # fmt: skip


@dataclass(frozen=True)
class About:
    """All that is known of an option, beyond its name, type and default."""

    group: Group
    metavar: str  # the value's name in the help; those in _KINDS also decide how it is checked
    help: str
    choices: Kind | tuple[str, ...] | None = None  # the values that it takes, or the plug-ins that name them
    least: float | None = None
    most: float | None = None
    affects: Effect | None = None  # if it differs from the usual one of its group
    excludes: tuple[str, ...] = ()  # options that cannot be used with it
    replaces: tuple[str, ...] = ()  # options of a job file that are cleared when this one is given over it
    needs: tuple[str, ...] = ()  # options that it cannot be used without
    needs_times: bool = False  # records with times
    needs_files: bool = False  # input that can be read again, unlike a pipe
    is_written: bool = False  # a file that the run writes beside its outputs

    def choice_names(self) -> list[str]:
        return plugin_names(self.choices) if isinstance(self.choices, str) else list(self.choices or ())

    @property
    def kind(self) -> ValueKind:
        return _KINDS.get(self.metavar, "other")

    @property
    def effect(self) -> Effect:
        return self.affects or _USUAL_EFFECT[self.group]


@dataclass(frozen=True)
class Option:
    """One field of the job, as the command line and the window see it."""

    name: str  # the attribute of Job
    key: str  # the key in a job file
    type: Any  # bool, int, float, str or list
    default: Any
    about: About

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")
