"""Gathers the licences of everything that the app bundles."""

import re
import shutil
import sysconfig
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

_LICENSE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_OTHERS = """\
Python | PSF-2.0 | https://www.python.org
nats-server | Apache-2.0 | https://github.com/nats-io/nats-server
Qt | LGPL-3.0-only | https://download.qt.io; its libraries are separate files here, which you may replace
"""
# Qt's wheels and the nats-server binary bring no licence text, so the system's copies are used.
_SYSTEM_TEXTS = {
    "Python/LICENSE.txt": Path(sysconfig.get_path("stdlib"), "LICENSE.txt"),
    "nats-server/copyright": Path("/usr/share/doc/nats-server/copyright"),
    "nats-server/Apache-2.0": Path("/usr/share/common-licenses/Apache-2.0"),
    "Qt/LGPL-3": Path("/usr/share/common-licenses/LGPL-3"),
    "Qt/GPL-3": Path("/usr/share/common-licenses/GPL-3"),
}


def collect_licenses(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    texts, index = dict(_SYSTEM_TEXTS), set()
    for package in _needed_by(distribution("replay-console"), {"all"}):
        about = package.metadata
        terms = (about.get("License-Expression") or about.get("License") or "see its folder").splitlines()[0]
        index.add(f"{package.name} {package.version} | {terms}\n")
        for file in package.files or ():
            if file.parts[0].endswith(".dist-info") and _LICENSE_FILE.search(str(file)):
                texts[f"{package.name}/{'/'.join(file.parts[1:])}"] = Path(file.locate())
    for name, source in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if source.is_file():
            shutil.copy(source, folder / name)
        else:
            print(f"warning: no {source}; add licenses/{name} before you pass the app on")
    (folder / "INDEX.txt").write_text(_OTHERS + "".join(sorted(index, key=str.lower)), encoding="utf-8")


def _needed_by(package: Distribution, extras: set[str]) -> Iterator[Distribution]:
    for requirement in map(Requirement, package.requires or ()):
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in {"", *extras}):
            yield (needed := distribution(requirement.name))
            yield from _needed_by(needed, requirement.extras)
