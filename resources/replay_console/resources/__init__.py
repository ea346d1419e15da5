"""The icons and the sample archive."""

from importlib.resources import files
from pathlib import Path


def resource(name: str) -> Path:
    return Path(str(files(__name__).joinpath(name)))
