"""`replay-console inspect`."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from replay_console.cli.options import GroupedCommand, given, job_options
from replay_console.cli.terminal import printable, write_result
from replay_console.core.job.model import READING_OPTIONS, STAMP_OPTIONS, Job
from replay_console.core.system.json_values import show_json
from replay_console.core.system.units import counted, format_size

if TYPE_CHECKING:
    from replay_console.core.inspection import Inspection

_LISTED_FILES = 20


@click.command("inspect", cls=GroupedCommand)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Stop after about N records.")
@job_options(*READING_OPTIONS, *STAMP_OPTIONS, "workers", "source_server", "source_context", "connection")
def command(paths: tuple[str, ...], as_json: bool, sample: int | None, **values: Any) -> None:
    """Tell what an archive holds, publishing nothing.

    \b
    Examples:
      replay-console inspect 'logs/**/*.gz'
      replay-console inspect export.json --select '$.Records[*]' --json
    """
    from replay_console.core.inspection import inspect_archive

    report = inspect_archive(Job(path=list(paths), **given(values)), sample)
    write_result([printable(show_json(report) if as_json else "\n".join(_lines(report))).encode()])
    if any(file.error for file in report.files):
        raise SystemExit(1)


def _lines(report: "Inspection") -> Iterator[str]:
    yield (
        f"{counted(report.file_count, 'file')}, {format_size(report.size)}, {report.format or 'no format'}: "
        f"{'' if report.is_complete else 'at least '}{counted(report.records, 'record')}, "
        f"{report.bad_records:,} bad"
    )
    if report.start:
        yield f"From {report.start} to {report.end}"
    files = [
        f"{file.name}  {format_size(file.size)}  {file.format or '-'}  {counted(file.records, 'record')}"
        for file in report.files[:_LISTED_FILES]
    ]
    if more := len(report.files) - len(files):
        files.append(f"and {more:,} more")
    width = max(map(len, report.fields), default=0)
    fields = [
        f"{path:{width}}  {', '.join(types)}  {sum(types.values()) / report.described:.0%}"
        for path, types in report.fields.items()
    ]
    likely = [
        *(("--select", selector) for selector in report.selectors),
        *(("--timestamp", field) for field in report.timestamp_fields),
        ("--timestamp-pattern", report.timestamp_pattern),
        ("--record-start", report.record_start),
        ("--parse", report.parse),
    ]
    sections = {
        "Files": files,
        f"Fields, in {counted(report.described, 'record')}": fields,
        "Likely options": [f"{flag} {shlex.quote(value)}" for flag, value in likely if value],
        "First records": report.first_records,
        "Notes": report.notes,
        "First problems": report.problems,
    }
    for title, lines in sections.items():
        if lines:
            yield f"\n{title}"
            yield from (f"  {line}" for line in lines)
