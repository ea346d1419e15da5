"""`replay-console find`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import click
from msgspec import Raw, json

from replay_console.cli.options import GroupedCommand, given, job_options
from replay_console.cli.terminal import printable, say, write_result
from replay_console.core.batch.raw_json import check
from replay_console.core.batch.views import picked
from replay_console.core.events import Failure, FileReport
from replay_console.core.job.model import STAMP_OPTIONS, Job, options_in
from replay_console.core.system.storing import encodable
from replay_console.core.system.units import counted, format_time

if TYPE_CHECKING:
    from replay_console.core.inspection.finding import Match

_SHOWN_PROBLEMS = 5
_NOT_FOR_FIND = ("limit", "context", "checkpoint", "local")  # the first two mean something else here
_SOURCE_OPTIONS = [name for name in options_in("source", "connection") if name not in _NOT_FOR_FIND]


@click.command("find", cls=GroupedCommand, epilog="It exits 0 if a record matched, and 1 if none did.")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--text", metavar="TEXT", help="The record holds this text.")
@click.option("--regex", metavar="RE", help="The record holds a match of this regular expression (RE2).")
@click.option("--where", metavar="JQ", help="This jq expression is true of the record.")
@click.option("--ignore-case", "-i", is_flag=True, help="In --text and --regex.")
@click.option("--limit", type=click.IntRange(0), metavar="N", help="Stop after N matches.")
@click.option(
    "--context",
    "around",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Also print N records on each side.",
)
@click.option("--count", is_flag=True, help="Print only the number of matches.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines: n, file, line, time and record.")
@job_options(*_SOURCE_OPTIONS, *STAMP_OPTIONS, "sort", "from_", "to", "workers")
def command(
    paths: tuple[str, ...], limit: int | None, around: int, count: bool, as_json: bool, **values: Any
) -> None:
    """Print the records that meet all the conditions, in playing order.

    \b
    Examples:
      replay-console find 'logs/*.gz' --text /pay --where '.status == 500' --limit 1 --json
      replay-console find app.log --regex 'timeout after \\d+ ms' --context 2
    """
    from replay_console.core.archive.paths import refuse_own_standard_output
    from replay_console.core.inspection.finding import find_in_batches, matching_rows
    from replay_console.core.inspection.query import Query

    query = Query(**{name: values.pop(name) for name in Query.__struct_fields__})
    job, problems = Job(path=list(paths), **given(values)), _Problems()
    if not count:
        refuse_own_standard_output(job)
    if count:
        found = sum(len(rows) for _, rows in matching_rows(job, query, limit, problems.tell))
        write_result([b"%d" % found])
    elif as_json or around or os.isatty(1):
        with closing(find_in_batches(job, query, limit, around, problems.tell)) as batches:
            found = _print(_lines(batches, as_json=as_json, has_groups=around > 0))
    else:
        with closing(matching_rows(job, query, limit, problems.tell)) as steps:
            found = _print(picked(batch.payloads, rows) for batch, rows in steps)
    problems.conclude()
    raise SystemExit(0 if found else 1)


class _Problems:
    def __init__(self) -> None:
        self._records = 0
        self._lacks_fields = False

    def tell(self, problem: Failure | FileReport) -> None:
        self._records += isinstance(problem, Failure)
        self._lacks_fields |= "Cannot index string" in (problem.error or "")
        if isinstance(problem, FileReport) or self._records <= _SHOWN_PROBLEMS:
            say(f"warning: {problem}")

    def conclude(self) -> None:
        if self._records:
            advice = "; if they are lines of text, --parse gives them fields" * self._lacks_fields
            say(f"warning: {counted(self._records, 'record')} could not be tested{advice}")


def _print(batches: Iterable[list[bytes]]) -> bool:
    """Returns whether there was a line."""
    found = False
    for lines in filter(None, batches):
        found = True
        if not write_result(lines):
            break
    return found


def _lines(batches: Iterable[list["Match"]], *, as_json: bool, has_groups: bool) -> Iterator[list[bytes]]:
    line = _as_json if as_json else _for_people if os.isatty(1) else lambda match: match.record
    last = 0
    for matches in batches:
        lines = []
        for match in matches:
            if has_groups and not as_json and 0 < last < match.n - 1:
                lines.append(b"--")
            last = match.n
            lines.append(line(match))
        yield lines


def _for_people(match: "Match") -> bytes:
    place = f"#{match.n} {match.file}:{match.line}{'-' if match.is_context else ':'}"
    text = match.record.decode(errors="backslashreplace")
    if match.fields and not text.isprintable():
        text = match.fields.decode()
    words = [place, match.subject, text]
    return printable(" ".join(filter(None, words))).encode()


def _as_json(match: "Match") -> bytes:
    time = None if match.time is None else format_time(match.time)
    members = {"n": match.n, "file": encodable(match.file), "line": match.line, "time": time}
    extra = {
        "subject": match.subject,
        "context": match.is_context,
        "fields": match.fields and Raw(match.fields),
    }
    return json.encode(members | {name: value for name, value in extra.items() if value} | _record(match))


def _record(match: "Match") -> dict[str, Any]:
    """JSON as it is spelled, text as a string, and anything else in base64."""
    try:
        text = match.record.decode()
    except UnicodeDecodeError:
        return {"record": match.record, "encoding": "base64"}
    if match.is_json:
        with suppress(ValueError, RecursionError):
            check(match.record)
            return {"record": Raw(match.record.translate(None, b"\r\n").strip())}
    return {"record": text}
