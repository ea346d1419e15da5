# PyInstaller's description of the app. `python packaging/build.py` runs it.

import re
import sys
from importlib.metadata import files, requires, version
from pathlib import Path

from packaging.requirements import Requirement
from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from replay_console.core.archive.compression import ZSTD_MODULE
from replay_console.core.nats.local_server import find_server

here = Path(SPECPATH)
roots = [here.parent / name for name in ("core", "gui", "resources")]
icon = None if sys.platform == "linux" else str(roots[2] / "replay_console" / "resources" / "icon.png")

# Readers, outputs and commands are imported by name, where analysis cannot see them.
our_modules = [
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    for root in roots
    for path in root.rglob("*.py")
]
# So are these, most of them by compiled code.
IMPORTED_BY_NAME = [
    ZSTD_MODULE, "arro3.core", "cramjam", "grpc_tools.grpc_version", *collect_submodules("fastavro"),
]
UNUSED_MODULES = [
    "hypothesis", "mypy", "duckdb", "pyarrow", "pytest", "setuptools", "tkinter", "PIL", "pygments", "readline",
    "numpy.f2py", "numpy.fft", "numpy.random", "numpy.polynomial", "numpy.testing", "pydoc_data", "unittest",
    "pyqtgraph.examples", "pyqtgraph.opengl", "PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick",
    "PySide6.QtTest", "PySide6.QtDBus", "obstore.auth", "requests", "urllib3", "yaml",
]
OPENGL_MODULES = ["PySide6.QtOpenGL", "PySide6.QtOpenGLWidgets"]
# Parts of Qt and pyqtgraph that our window never loads.
UNUSED_LIBRARIES = (
    "Qt6Qml", "Qt6Quick", "Qt6Network", "Qt6Pdf", "Qt6VirtualKeyboard", "Qt6Egl", "Qt6Test", "opengl32sw",
    "egldeviceintegrations", "libqeglfs", "libqvnc", "libqlinuxfb", "libqgtk3", "libqtuiotouch", "translations",
    "libqjpeg", "libqtiff", "libqwebp", "libqevdev", "libqvkkhr", "libqminimal", "peegee",
)

analysis = Analysis(
    [str(here / "launcher.py")],
    pathex=[str(root) for root in roots],
    binaries=[(str(find_server()), ".")],
    datas=[
        *collect_data_files("replay_console.resources"),
        *copy_metadata("replay-console"),
        *collect_data_files("grpc_tools", includes=["**/*.proto"]),
        (str(roots[0] / "replay_console" / "core" / "__init__.pyi"), "replay_console/core"),
    ],
    hiddenimports=[*our_modules, *IMPORTED_BY_NAME],
    excludes=[*UNUSED_MODULES, *OPENGL_MODULES],
)
analysis.pure += [(name, str(here / "no_opengl.py"), "PYMODULE") for name in OPENGL_MODULES]

# A library that is imported by name would be left out silently, and fail only when a user needs it.
bundled = {Path(source).resolve() for _, source, _ in [*analysis.pure, *analysis.binaries] if source}
for library in map(Requirement, requires("replay-console")):
    is_wanted = library.marker is None or library.marker.evaluate({"extra": "all"})
    if is_wanted and bundled.isdisjoint(Path(file.locate()).resolve() for file in files(library.name)):
        raise SystemExit(f"the app would lack {library.name}: add its modules to hiddenimports")


def needed(entries):
    return [entry for entry in entries if not any(name in entry[0] for name in UNUSED_LIBRARIES)]


def without_unlinked(binaries):
    """On Linux, leaves out the system's libraries that only the unused parts of Qt asked for."""
    if sys.platform != "linux":
        return binaries
    system = {name for name, _, kind in binaries if kind == "BINARY" and re.fullmatch("lib(?!python)[^/]+", name)}
    users = [source for name, source, kind in binaries if name not in system and kind != "SYMLINK"]
    linked = {Path(name).name for source in users for name, _ in get_imports(source)}
    return [entry for entry in binaries if entry[0] not in system - linked]


code = PYZ(analysis.pure)


def program(name, *, console):
    return EXE(code, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


# A windowed program has no standard streams on Windows, and is what a macOS bundle launches.
programs = [program("replay-console", console=True)]
if sys.platform != "linux":
    programs.insert(0, program("Replay Console", console=False))

app = COLLECT(
    *programs,
    without_unlinked(needed(analysis.binaries)),
    needed(analysis.datas),
    Tree(str(Path(workpath).parent / "licenses"), prefix="licenses"),
    name="replay-console",
)
if sys.platform == "darwin":
    BUNDLE(
        app,
        name="Replay Console.app",
        icon=icon,
        bundle_identifier="replay-console",
        version=version("replay-console"),
        info_plist={"NSHighResolutionCapable": True, "LSBackgroundOnly": False},
    )
