"""The job's options, as command-line options."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, TypeVar

import click
from click.core import ParameterSource
from click.shell_completion import CompletionItem

from replay_console.core.job.model import options
from replay_console.core.job.option import Option

Function = TypeVar("Function", bound=Callable[..., Any])


class JobOption(click.Option):
    def __init__(self, declarations: list[str], option: Option) -> None:
        self.option = option
        about = option.about
        kind: dict[str, Any] = {"is_flag": True}
        if option.type is not bool:
            is_list = option.type is list
            kind = {"type": str if is_list else option.type, "multiple": is_list, "metavar": about.metavar}
        shows_default = isinstance(option.default, str)
        super().__init__(
            declarations, help=about.help + shows_default * f" Default: {option.default}.", **kind
        )

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        record, choices = super().get_help_record(ctx), self.option.about.choice_names()
        if record is None or not choices:
            return record
        return record[0], f"{record[1]} One of {', '.join(choices)}."

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if choices := self.option.about.choice_names():
            return [CompletionItem(name) for name in choices if name.startswith(incomplete)]
        return [CompletionItem(incomplete, type="file")] if self.option.about.kind == "file" else []


def job_options(*wanted: str) -> Callable[[Function], Function]:
    """Adds the options with these names or in these groups; all of them if none is named."""

    def decorate(function: Function) -> Function:
        for option in reversed(options().values()):
            if not wanted or option.name in wanted or option.about.group in wanted:
                function = click.option(option.flag, option.name, cls=JobOption, option=option)(function)
        return function

    return decorate


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Of a command's keyword arguments, those that the user typed, ready for `Job` or `override`."""
    source = click.get_current_context().get_parameter_source
    typed = {name: value for name, value in values.items() if source(name) is ParameterSource.COMMANDLINE}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in typed.items()}


class GroupedCommand(click.Command):
    """Its help lists the options under the job's groups, and those named in `common` before all others."""

    def __init__(self, *arguments: Any, common: Sequence[str] = (), **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._common = common

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        def heading(parameter: click.Parameter) -> str:
            if parameter.name in self._common:
                return "Common"
            return parameter.option.about.group.title() if isinstance(parameter, JobOption) else "Options"

        listed = [parameter for parameter in self.get_params(ctx) if isinstance(parameter, click.Option)]
        rank: dict[str | None, int] = {name: at for at, name in enumerate(self._common)}
        listed.sort(key=lambda one: (rank.get(one.name, len(rank)), isinstance(one, JobOption)))
        for title, group in groupby(listed, heading):
            with formatter.section(title):
                formatter.write_dl([record for one in group if (record := one.get_help_record(ctx))])
