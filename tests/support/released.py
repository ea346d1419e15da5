"""Copies of the files that release 0.1.0 wrote, as if it had written them in the test's folder."""

import base64
import json
import re
import shutil
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
WRITTEN_IN = "/tmp/replay-console"


def restore(name, folder):
    """Only absolute paths and inodes are changed, since no copy can keep those."""
    shutil.copytree(RELEASED / name, folder, dirs_exist_ok=True, copy_function=shutil.copy)
    old, new = f"{WRITTEN_IN}/{name}", str(folder)
    changes = {old: new}
    if (folder / "inodes.json").exists():
        for log, (device, inode) in json.loads((folder / "inodes.json").read_text()).items():
            now = (folder / log).stat()
            changes[f"[{device},{inode}]"] = f"[{now.st_dev},{now.st_ino}]"
            changes[_base64(f"{old}/{log}")] = _base64(f"{new}/{log}")
    stale = re.compile("|".join(map(re.escape, changes)))
    for file in folder.rglob("*.json"):
        if stale.search(text := file.read_text()):
            file.write_text(stale.sub(lambda found: changes[found[0]], text))


def _base64(path):
    return f'"{base64.b64encode(path.encode()).decode()}"'
