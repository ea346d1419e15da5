"""The job in the form: what was typed, and what is wrong with it."""

import asyncio
import time
from pathlib import Path
from typing import Any, Literal, get_args

from msgspec.structs import replace

from replay_console.core import (
    DEFAULT_INTERVAL,
    Job,
    JobError,
    Option,
    OutputSpec,
    Ports,
    Secrets,
    check,
    options,
    options_affecting,
    output_specs,
    override,
    split_login,
    with_seed,
)
from replay_console.gui.model.signal import Signal

PaceChoice = Literal["interval", "rate", "speed", "ramp"]
PACES: tuple[PaceChoice, ...] = get_args(PaceChoice)
EMPTY_TEXT = '""'  # a blank field means the default, so an empty cell marker needs a spelling


class Draft:
    def __init__(self) -> None:
        self.job = Job()
        self.file: Path | None = None
        self.secrets = Secrets()
        self.problem: JobError | None = None
        self.typos: dict[str, JobError] = {}  # for the options whose text is not yet a value
        self._typed_at = 0.0
        self._cleared_by: dict[str, dict[str, Any]] = {}  # for each option, the values that it cleared
        self.address_typed = asyncio.Event()  # clear while a server's address is being typed
        self.address_typed.set()
        self.changed = Signal()
        self.source_changed = Signal()  # the paths were edited
        self.loaded = Signal()

    def load(self, job: Job, file: Path | None = None) -> None:
        self.file, self.secrets, self.typos, self._cleared_by = file, Secrets(), {}, {}
        self._change_to(job)
        self.take_login_from_url()
        self.loaded.emit()

    def restore(self, job: Job) -> None:
        """Go back to an earlier state of the same job."""
        self.typos = {}
        self._change_to(job)

    def set(self, **values: Any) -> None:
        """Setting an option clears those that it excludes, as a context does a server."""
        self.typos = {name: error for name, error in self.typos.items() if name not in values}
        # A timestamp is also used to merge and to slice, so naming one keeps a chosen interval or rate.
        change = replace if values.keys() <= set(options_affecting("times")) else override
        old, new = self.job, change(self.job, **values)
        if len(values) == 1:
            new = self._keep_cleared_values(next(iter(values)), new)
        if new.fault and not old.fault:  # so that the rows, the run and the copied command all agree
            new = with_seed(new)
        self._change_to(new)
        if new.paths != old.paths:
            self.source_changed.emit()

    def type_paths(self, text: str) -> None:
        self._typed_at = time.monotonic()
        self.set(path=lines_of(text))

    async def typing_paused(self, seconds: float = 0.2) -> None:
        """Wait until nothing has been typed for `seconds`."""
        while (left := self._typed_at + seconds - time.monotonic()) > 0:
            await asyncio.sleep(left)

    def type_in(self, option: Option, text: str) -> None:
        self._typed_at = time.monotonic()
        if option.about.metavar == "URL":
            self.address_typed.clear()
        try:
            value = parse(option, text)
        except JobError as error:
            self.typos[option.name] = error
            self._change_to(self.job)
        else:
            self.set(**{option.name: value})

    def set_secrets(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.changed.emit()

    def take_login_from_url(self) -> None:
        """Move `user:password@` to the fields that hide it."""
        server, user, secrets = split_login(self.job.server or "")
        if secrets != Secrets():
            self._change_to(replace(self.job, server=server, user=user or self.job.user))
            self.set_secrets(secrets)

    def add_paths(self, paths: list[str]) -> None:
        self.set(path=list(dict.fromkeys(self.job.paths + paths)))

    def choose_pace(self, choice: PaceChoice) -> None:
        self.typos = {name: error for name, error in self.typos.items() if name not in PACES}
        start = {"interval": DEFAULT_INTERVAL, "rate": 100.0, "speed": 1.0, "ramp": "1000:30s"}[choice]
        self.set(**dict.fromkeys(PACES) | {choice: getattr(self.job, choice) or start})

    def set_outputs(self, outputs: list[OutputSpec]) -> None:
        """Also clears the destination options, which would override those of every output."""
        cleared = ("subject", "header", "jetstream", "create_stream", "out", "out_format")
        self.set(ports=Ports(outputs), **{name: options()[name].default for name in cleared})

    @property
    def outputs(self) -> list[OutputSpec]:
        return output_specs(self.job)

    @property
    def pace_choice(self) -> PaceChoice | None:
        """None while the job leaves it open."""
        job = self.job
        for choice in ("ramp", "rate", "interval"):
            if job.is_given(choice):
                return choice
        return "speed" if job.speed is not None or job.has_timestamp else None

    def _keep_cleared_values(self, name: str, new: Job) -> Job:
        """Remember what setting an option clears, and put that back when the option is emptied."""
        if new.is_given(name):
            others = self.job.given(options().keys() - {name, *PACES})
            if cleared := {other: value for other, value in others.items() if not new.is_given(other)}:
                self._cleared_by[name] = cleared
            return new
        cleared = self._cleared_by.pop(name, {})
        return new if new.given(cleared) or not self.job.is_given(name) else replace(new, **cleared)

    def _change_to(self, job: Job) -> None:
        self.job = job
        try:
            self.problem = next(iter(self.typos.values()), None)
            if self.problem is None:
                check(job)
        except JobError as error:
            self.problem = error
        self.changed.emit()


def parse(option: Option, text: str) -> Any:
    """The value that a field's text stands for. Raises JobError."""
    if option.type is list:
        return lines_of(text)
    if option.about.kind == "exact text":
        return "" if text == EMPTY_TEXT else text or option.default
    if not text.strip():
        return option.default
    try:
        return text if option.about.kind == "regex" else option.type(text.strip())
    except ValueError:
        kind = "a whole number" if option.type is int else "a number"
        raise JobError(f"{text.strip()!r} is not {kind}", option.name) from None


def spell(option: Option, value: Any) -> str:
    if value == option.default:
        return ""
    if option.type is list:
        return "\n".join(value)
    return str(value).removesuffix(".0") if option.type is float else str(value) or EMPTY_TEXT


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
