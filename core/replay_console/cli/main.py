"""Where the `replay-console` program starts."""

import os
import sys

from replay_console.cli.interrupts import importing


def main() -> None:
    if getattr(sys, "frozen", False):  # the app is also its own child processes
        import multiprocessing

        from replay_console.core.system import interruptible

        multiprocessing.freeze_support()
        if sys.argv[1:] == [interruptible.HELPER_ARGUMENT]:
            return interruptible.serve()
    # We use no linear algebra, and the idle threads that numpy starts for it take CPU time from the run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _fill_closed_streams()
    with importing():
        from replay_console.cli.commands import commands
    commands(prog_name="replay-console", windows_expand_args=False)


def _fill_closed_streams() -> None:
    """After `2>&-` the next file opened would become standard error, and get whatever is printed there."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
