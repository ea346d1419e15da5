"""What the window needs from the system: a display, and the libraries that Qt loads."""

import ctypes
import os
import shlex
import shutil
import sys

from replay_console.core import ReplayError
from replay_console.resources import resource


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def load_qt() -> None:
    """Raises ReplayError, with the command that installs what is missing."""
    try:
        import PySide6.QtWidgets  # noqa: F401
    except ImportError as error:
        _check_libraries()
        raise ReplayError(f"Qt cannot load: {error}") from None
    # Qt aborts the whole process when its X11 plug-in lacks a library, so look before it does.
    if (os.getenv("QT_QPA_PLATFORM") or os.getenv("WAYLAND_DISPLAY") or "xcb") == "xcb":
        _check_libraries()


def _check_libraries() -> None:
    if sys.platform != "linux":
        return
    rows = (line.split() for line in resource("qt-libraries.txt").read_text().splitlines() if line[0] != "#")
    missing = {library: package for library, package in rows if not _can_load(library)}
    if not missing:
        return
    if shutil.which("apt-get"):
        fix = shlex.join(["sudo", "apt-get", "install", *missing.values()])
    elif shutil.which("dnf"):
        fix = shlex.join(["sudo", "dnf", "install", *(f"{library}()(64bit)" for library in missing)])
    else:
        fix = f"the packages of your system that hold {', '.join(missing)}"
    raise ReplayError(f"the window needs system libraries that are missing. Install them with: {fix}")


def _can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
