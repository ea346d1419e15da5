"""Finds readers, serializers and outputs, ours and other packages', by their entry points."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Literal

from replay_console.core.errors import JobError

Kind = Literal["readers", "serializers", "outputs"]


_all_entry_points = cache(entry_points)  # each call would read a file of every installed package


def _installed(kind: Kind) -> EntryPoints:
    return _all_entry_points().select(group=f"replay_console.{kind}")


@cache
def plugin_names(kind: Kind) -> list[str]:
    return sorted(_installed(kind).names)


@cache
def load_plugin(kind: Kind, name: str, field: str | None = None) -> Any:
    """Import the class registered as `name`. `field` is the option that asked for it."""
    for entry in _installed(kind).select(name=name.lower()):
        return entry.load()
    raise JobError(f"{name!r} is not one of {', '.join(plugin_names(kind))}", field)


@cache
def plugin_for(kind: Kind, extension: str) -> str | None:
    """The one that lists this extension. The likeliest are asked first, so that others are not imported."""
    names = sorted(
        plugin_names(kind), key=lambda name: (f".{name}" != extension, name not in ("text", "jsonl"))
    )
    return next(
        (name for name in names if extension in map(str.lower, load_plugin(kind, name).extensions)), None
    )
