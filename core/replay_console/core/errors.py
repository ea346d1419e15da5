"""The failures that a user can cause or meet. Their text is shown as it is, with no traceback."""


class ReplayError(Exception):
    """The base of every expected failure."""

    exit_code = 1


class JobError(ReplayError):
    """The job is wrong, and running it again will not help. `field` names the option at fault."""

    exit_code = 2

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class DestinationError(ReplayError):
    """A destination could not be reached, refused us or was lost. A later try may succeed."""

    exit_code = 3


class OutputClosed(DestinationError):
    """Whoever read our output has left, as `head` does. The run ends quietly."""


class ArchiveError(ReplayError):
    """The rest of one file cannot be read. The other files still play."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line
