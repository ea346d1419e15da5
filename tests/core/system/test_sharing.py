import os

from replay_console.core.system import sharing
from replay_console.core.system.storing import write_atomically


def test_a_replacement_waits_for_a_reader_that_blocks_it(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, os.replace

    def as_on_windows(new, old):
        if refusals:
            raise refusals.pop()
        replace(new, old)

    monkeypatch.setattr(sharing, "_REPLACE_TRIES", 3)
    monkeypatch.setattr(os, "replace", as_on_windows)
    write_atomically(tmp_path / "checkpoint", b"new")
    assert (tmp_path / "checkpoint").read_bytes() == b"new"
