"""How a model tells its views that it changed."""

from collections.abc import Callable


class Signal:
    def __init__(self) -> None:
        self._listeners: list[Callable[[], object]] = []

    def connect(self, listener: Callable[[], object]) -> None:
        self._listeners.append(listener)

    def watch(self, listener: Callable[[], object]) -> None:
        """Connect, and call now too."""
        self.connect(listener)
        listener()

    def emit(self) -> None:
        for listener in self._listeners:
            listener()
