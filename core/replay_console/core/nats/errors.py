"""The ways in which a server can fail us."""

from replay_console.core.errors import DestinationError


class Unavailable(DestinationError):
    """The server or the stream is not there now. Unlike a refusal, this is worth waiting out."""


class Refused(DestinationError):
    """The server answered an operation with -ERR, and would do so again. `reason` is its own text."""

    def __init__(self, server: str, reason: str) -> None:
        super().__init__(f"{server} refused us: {reason}")
        self.reason = reason


class Forbidden(DestinationError):
    """This user may not make the request. The connection is still usable."""


class NoAnswer(Unavailable):
    """A request got no reply in time."""


class NoResponders(Unavailable):
    """Nobody is subscribed to the subject of a request."""


class StreamReplaced(DestinationError):
    """The stream that was being read has been deleted, and another has its name."""


class ApiError(DestinationError):
    """JetStream understood the request, and said no."""

    def __init__(self, description: str, code: int) -> None:
        super().__init__(description)
        self.code = code
