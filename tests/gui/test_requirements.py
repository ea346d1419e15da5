import sys

import pytest

from replay_console.core import ReplayError
from replay_console.gui import requirements

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Qt brings all that it needs")


@pytest.fixture
def absent_library(tmp_path, monkeypatch):
    (tmp_path / "qt-libraries.txt").write_text("# a comment\nlibc.so.6 libc6\nlibabsent.so.0 libabsent0\n")
    monkeypatch.setattr(requirements, "resource", tmp_path.joinpath)
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize(
    ("manager", "fix"),
    [
        ("apt-get", "sudo apt-get install libabsent0"),
        ("dnf", "sudo dnf install 'libabsent.so.0()(64bit)'"),
        ("other", "that hold libabsent.so.0"),
    ],
)
def test_a_missing_library_is_named_with_its_fix(absent_library, tmp_path, monkeypatch, manager, fix):
    (tmp_path / manager).touch(0o755)
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    with pytest.raises(ReplayError) as raised:
        requirements.load_qt()
    assert str(raised.value).endswith(fix)


def test_the_libraries_of_x11_are_not_demanded_of_another_platform(absent_library, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert requirements.load_qt() is None
