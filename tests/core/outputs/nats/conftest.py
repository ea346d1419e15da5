import pytest


@pytest.fixture
def archive(tmp_path):
    """Writes numbered records, and returns the file's name and its lines."""

    def write(count, pad=0):
        lines = [b'{"n":%d,"pad":"%b"}' % (number, b"x" * pad) for number in range(count)]
        path = tmp_path / "archive.jsonl"
        path.write_bytes(b"\n".join(lines))
        return str(path), lines

    return write
