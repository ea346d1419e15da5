"""Builds the app into dist/replay-console."""

import os
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import PyInstaller.__main__
from icu_data import trim_icu_data
from licenses import collect_licenses

HERE = Path(__file__).resolve().parent
BUILD, DIST = HERE.parent / "build", HERE.parent / "dist"


def main() -> None:
    collect_licenses(BUILD / "licenses")
    spec = HERE / "replay-console.spec"
    PyInstaller.__main__.run(
        [str(spec), "--noconfirm", "--log-level=WARN", f"--workpath={BUILD}", f"--distpath={DIST}"]
    )
    app = DIST / "replay-console"
    shutil.copy(HERE.parent / "LICENSE", app)
    if sys.platform == "linux":
        for library in app.glob("_internal/PySide6/Qt/lib/libicudata.so.*"):
            trim_icu_data(library)
        _strip_symbols(app)
        shutil.copy(HERE / "replay-console.desktop", app)
        (app / "replay-console.svg").write_bytes(
            (files("replay_console.resources") / "icon.svg").read_bytes()
        )
    size = sum(os.lstat(path).st_size for path in app.rglob("*"))
    print(f"Built {app}: {size / 1e6:.0f} MB")


def _strip_symbols(app: Path) -> None:
    """Not from the libraries that a wheel vendors: those are patched, and no longer load once stripped."""
    libraries = [
        path for path in app.rglob("*.so*") if not path.is_symlink() and path.parent.suffix != ".libs"
    ]
    subprocess.run(["strip", "--strip-unneeded", *libraries], check=True)


if __name__ == "__main__":
    main()
