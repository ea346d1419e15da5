# PyInstaller's description of the app. `python packaging/build.py` runs it.

import sys
from importlib.metadata import files, requires, version
from pathlib import Path

from packaging.requirements import Requirement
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
UNUSED_MODULES = [
    "hypothesis", "mypy", "duckdb", "pyarrow", "pytest", "setuptools", "tkinter", "PIL", "pygments", "readline",
    "numpy.f2py", "numpy.fft", "numpy.random", "numpy.polynomial", "numpy.testing", "pydoc_data", "unittest",
    "pyqtgraph.examples", "pyqtgraph.opengl", "PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick",
]
# Qt's plug-ins depend on these, but our window never loads them.
UNUSED_LIBRARIES = (
    "Qt6Qml", "Qt6Quick", "Qt6Network", "Qt6Pdf", "Qt6VirtualKeyboard", "Qt6EglFS", "opengl32sw",
    "egldeviceintegrations", "libqeglfs", "libqvnc", "libqlinuxfb", "libqgtk3", "libqtuiotouch", "translations",
    "libqjpeg", "libqtiff", "libqwebp", "libjpeg", "libwebp", "libqevdev", "libqvkkhr", "libqminimal",
    "libgtk-3", "libgdk", "libcairo", "libpango", "libatk", "libatspi", "libepoxy", "libharfbuzz", "libgio-",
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
    hiddenimports=[*our_modules, ZSTD_MODULE, "arro3.core", "cramjam", *collect_submodules("fastavro")],
    excludes=UNUSED_MODULES,
)

# A library that is imported by name would be left out silently, and fail only when a user needs it.
bundled = {Path(source).resolve() for _, source, _ in [*analysis.pure, *analysis.binaries] if source}
for library in map(Requirement, requires("replay-console")):
    is_wanted = library.marker is None or library.marker.evaluate({"extra": "all"})
    if is_wanted and bundled.isdisjoint(Path(file.locate()).resolve() for file in files(library.name)):
        raise SystemExit(f"the app would lack {library.name}: add its modules to hiddenimports")


def needed(entries):
    return [entry for entry in entries if not any(name in entry[0] for name in UNUSED_LIBRARIES)]


code = PYZ(analysis.pure)


def program(name, *, console):
    return EXE(code, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


# A windowed program has no standard streams on Windows, and is what a macOS bundle launches.
programs = [program("replay-console", console=True)]
if sys.platform != "linux":
    programs.insert(0, program("Replay Console", console=False))

app = COLLECT(
    *programs,
    needed(analysis.binaries),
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
