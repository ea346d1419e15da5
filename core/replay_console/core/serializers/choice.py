"""Chooses the serializer for an output."""

from pathlib import PurePath

from replay_console.core.archive.compressors import codec_of
from replay_console.core.serializers.base import Serializer
from replay_console.core.system.plugins import load_plugin, plugin_names

_DEFAULT = "text"  # JSON records as JSON lines, and all others as they are


def serializer_for(format: str | None, path: str = "") -> type[Serializer]:
    """The one that is named, else the one for the extension before any compression. Raises JobError."""
    if format is None:
        name = PurePath(PurePath(path).stem if codec_of(path) else path)
        format = _format_for(name.suffix.lower()) if name.suffix else _DEFAULT
    return _load(format)


def _format_for(extension: str) -> str:
    names = sorted(plugin_names("serializers"), key=lambda name: f".{name}" != extension)
    return next((name for name in names if extension in _load(name).extensions), _DEFAULT)


def _load(name: str) -> type[Serializer]:
    serializer: type[Serializer] = load_plugin("serializers", name, "out_format")
    return serializer
