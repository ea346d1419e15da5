"""Chooses the serializer for an output."""

from pathlib import PurePath

from replay_console.core.archive.compressors import codec_of
from replay_console.core.serializers.base import Serializer
from replay_console.core.system.plugins import load_plugin, plugin_for

_DEFAULT = "text"  # JSON records as JSON lines, and all others as they are


def serializer_for(format: str | None, path: str = "") -> type[Serializer]:
    """The one that is named, else the one for the extension before any compression. Raises JobError."""
    if format is None:
        name = PurePath(PurePath(path).stem if codec_of(path) else path)
        format = (name.suffix and plugin_for("serializers", name.suffix.lower())) or _DEFAULT
    serializer: type[Serializer] = load_plugin("serializers", format, "out_format")
    return serializer
