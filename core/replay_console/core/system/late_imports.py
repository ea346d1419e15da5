"""Imports a library without a slow part of it that we do not use."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


@contextmanager
def imported_on_first_use(module: str) -> Iterator[None]:
    """Inside it, the package's own `import package.part` does nothing. Afterwards it works as ever."""
    package, _, part = module.rpartition(".")
    if package in sys.modules or threading.active_count() > 1:  # another thread could get the empty module
        yield
        return

    def import_part(name: str) -> ModuleType:
        if name != part:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(module)

    sys.modules[module] = ModuleType(module)
    try:
        yield
    finally:
        del sys.modules[module]
    vars(sys.modules[package])["__getattr__"] = import_part
