"""The job in the form: what was typed, and what is wrong with it."""

from pathlib import Path
from typing import Any, Literal, get_args

from msgspec.structs import replace

from replay_console.core import (
    DEFAULT_INTERVAL,
    STAMP_OPTIONS,
    Job,
    JobError,
    Option,
    OutputSpec,
    Ports,
    Secrets,
    check,
    options,
    output_specs,
    override,
    split_login,
)
from replay_console.gui.model.signal import Signal

PaceChoice = Literal["interval", "rate", "speed"]
PACES: tuple[PaceChoice, ...] = get_args(PaceChoice)
EMPTY_TEXT = '""'  # a blank field means the default, so an empty cell marker needs a spelling


class Draft:
    def __init__(self) -> None:
        self.job = Job()
        self.file: Path | None = None
        self.secrets = Secrets()
        self.problem: JobError | None = None
        self.typos: dict[str, JobError] = {}  # for the options whose text is not yet a value
        self.changed = Signal()
        self.loaded = Signal()

    def load(self, job: Job, file: Path | None = None) -> None:
        self.file, self.secrets, self.typos = file, Secrets(), {}
        self._change_to(job)
        self.take_login_from_url()
        self.loaded.emit()

    def set(self, **values: Any) -> None:
        """Setting an option clears those that it excludes, as a rate does an interval."""
        self.typos = {name: error for name, error in self.typos.items() if name not in values}
        # A timestamp is also used to merge and to slice, so naming one keeps a chosen interval or rate.
        change = replace if values.keys() <= set(STAMP_OPTIONS) else override
        self._change_to(change(self.job, **values))

    def type_in(self, option: Option, text: str) -> None:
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
        start = {"interval": DEFAULT_INTERVAL, "rate": 100.0, "speed": 1.0}[choice]
        self.set(**{choice: getattr(self.job, choice) or start})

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
        if job.rate is not None:
            return "rate"
        if job.interval is not None:
            return "interval"
        return "speed" if job.speed is not None or job.has_timestamp else None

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
    if option.about.metavar == "TEXT":
        return "" if text == EMPTY_TEXT else text or option.default
    if not text.strip():
        return option.default
    try:
        return text if option.about.metavar == "REGEX" else option.type(text.strip())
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
