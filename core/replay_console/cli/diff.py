"""`replay-console diff`."""

import os
import time
from pathlib import Path
from typing import Any

import click

from replay_console.cli.options import GroupedCommand, given, job_options
from replay_console.cli.terminal import printable, write_result
from replay_console.core.errors import JobError, ReplayError
from replay_console.core.job.model import READING_OPTIONS, STAMP_OPTIONS, Job
from replay_console.core.job.secrets import hide_secrets

_EPILOG = """\b
Exit codes:
  0  they agree
  1  they differ, or some of their records cannot be read
  2  an option or a path is wrong
  3  a server was unreachable, refused us, or was lost
"""


@click.command(
    "diff", cls=GroupedCommand, epilog=_EPILOG, short_help="Compare two archives, captures or streams."
)
@click.argument("expected", type=click.Path(readable=False))
@click.argument("actual", type=click.Path(readable=False))
@click.option("--key", metavar="FIELD", help="Pair messages by this field. Default: by order.")
@click.option("--unordered", is_flag=True, help="Order does not matter.")
@click.option("--ignore", metavar="FIELD,...", multiple=True, help="Leave these out; * is any key or index.")
@click.option(
    "--noise", metavar="OTHER", help="Also leave out the fields that differ in this second good run."
)
@click.option("--header", metavar="NAME", multiple=True, help="Compare this header too. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option(
    "--junit", type=click.Path(dir_okay=False), metavar="FILE", help="Write the result as JUnit XML."
)
@job_options(
    *(name for name in READING_OPTIONS if name != "mask"),
    *STAMP_OPTIONS,
    "sort",
    "from_",
    "to",
    "where",
    "source_server",
    "source_context",
    "connection",
)
def command(
    expected: str,
    actual: str,
    key: str | None,
    unordered: bool,
    ignore: tuple[str, ...],
    noise: str | None,
    header: tuple[str, ...],
    as_json: bool,
    junit: str | None,
    **values: Any,
) -> None:
    """Compare the messages of two files, globs, captures or streams (stream:NAME).

    \b
    Examples:
      replay-console diff priced.jsonl got.jsonl --key order_id --ignore event_id,at
      replay-console diff 'logs/*.gz' stream:LOGS --server nats://staging:4222
    """
    from replay_console.core.archive.paths import would_read
    from replay_console.core.comparison.diff import diff
    from replay_console.core.system.json_values import show_json

    def job(path: str, *, is_actual: bool = False) -> Job:
        """With both servers named, EXPECTED is on the source's and ACTUAL on the other."""
        typed = given(values)
        is_stream = Job(path=path).reads_streams
        if not is_stream or (is_actual and typed.keys() & {"server", "context"}):
            typed |= {"source_server": None, "source_context": None, "redrive": False}
        return Job(path=path, **typed)

    def report(failure: str | None) -> None:
        if junit is not None:
            from replay_console.core.system.junit import write_junit

            check = f"{actual} matches {expected}"
            write_junit(junit, "replay-console diff", {check: failure}, time.monotonic() - began)

    junit = junit and os.path.expanduser(junit)
    if junit is not None and would_read(Job(path=[expected, actual, noise or "-"]), Path(junit)):
        raise JobError(f"--junit {junit}: that file is being compared", "junit")
    began = time.monotonic()
    try:
        if [expected, actual, noise].count("-") > 1 or (expected == "-" and noise is not None):
            raise JobError("standard input can be read only once", "path")
        found = diff(
            job(expected),
            job(actual, is_actual=True),
            key=key,
            unordered=unordered,
            ignore=",".join(ignore),
            noise=None if noise is None else job(noise),
            header=header,
        )
    except ReplayError as error:
        report(hide_secrets(str(error)))  # or CI would show an earlier run's result
        raise
    try:
        write_result([printable(show_json(found) if as_json else str(found)).encode()])
    finally:
        report(None if found.agrees else str(found))
    raise SystemExit(found.exit_code)
