"""Libraries that only some users need are installed as extras."""

from importlib.util import find_spec

from replay_console.core.errors import JobError


def require_extra(extra: str, module: str, feature: str, field: str | None = None) -> None:
    """Raises JobError, with the command that installs it, unless `module` can be imported."""
    if find_spec(module.partition(".")[0]) is None or find_spec(module) is None:
        raise JobError(
            f"{feature} needs {module}; install it with: pip install 'replay-console[{extra}]'", field
        )
