"""Plays archives into NATS. `__init__.pyi` lists the public names, and docs/python-api.md describes them.

Each name is imported on first use, so that `--help` or a worker process does not load the whole engine.
"""

from functools import cache


@cache
def _modules_by_name() -> dict[str, str]:
    with open(f"{__path__[0]}/__init__.pyi", encoding="utf-8") as stub:
        imports = [line.split() for line in stub.read().replace("(\n", "").splitlines()]
    return {words[3]: words[1] for words in imports if words[:1] == ["from"]}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return list(_modules_by_name())
    if name not in _modules_by_name():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(_modules_by_name()[name], fromlist=[name]), name)
