"""The example's own test passes, and explains each way in which its service can go wrong."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.server

EXAMPLE = Path(__file__).parents[2] / "examples" / "pricing"
PUBLISH = 'await connection.publish("orders.priced", json.dumps(priced).encode())'


def run_example(folder, *options, old="", new=""):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    source = (folder / "service.py").read_text()
    assert old in source
    (folder / "service.py").write_text(source.replace(old, new))
    line = [sys.executable, "-m", "pytest", "-p", "no:pytest-qt", *options]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True)


def test_it_passes(tmp_path):
    done = run_example(tmp_path)
    assert done.returncode == 0 and "2 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("new", "report"),
    [
        pytest.param(
            f'priced["vat"] += priced["order_id"] == 1001; {PUBLISH}',
            ["199 same, 1 changed, 0 missing", "changed order_id=1001", "vat: expected 625, actual 626"],
            id="a changed field",
        ),
        pytest.param(
            f'priced["order_id"] == 1042 or {PUBLISH}',
            ["199 same, 0 changed, 1 missing", "missing order_id=1042", "199 messages, 1 unanswered"],
            id="a dropped message",
        ),
        pytest.param(
            f'{PUBLISH}; priced["order_id"] == 1042 and {PUBLISH}',
            ["200 same, 0 changed, 0 missing, 1 extra", "extra order_id=1042", "a duplicate of"],
            id="a duplicate",
        ),
        pytest.param(
            f"await asyncio.sleep(0.015); {PUBLISH}",
            ["'.latency.p99 < 2' is not met: .latency.p99 is ", "ORDERS/pricer: 0 behind, at most "],
            id="a slow consumer",
        ),
    ],
)
def test_it_fails_with_a_clear_report(tmp_path, new, report):
    done = run_example(tmp_path, "-k", "every_order", old=PUBLISH, new=new)
    assert done.returncode == 1
    assert [line for line in report if line not in done.stdout] == [], done.stdout
