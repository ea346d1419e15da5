"""What the `replay` fixture gives a test."""

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from replay_console.core import Event, Job, JobError, Message, Note, Summary, diff, load_job, override, play
from replay_console.core.observing.report import describe_observations
from replay_console.core.system.json_values import load_json
from replay_console.core.system.units import counted

FileName = str | os.PathLike[str]

_PACES = ("interval", "rate", "ramp", "speed", "timestamp", "timestamp_pattern")
_MOST_PROBLEMS = 20


class ReplayFixture:
    def __init__(
        self, url: str, folder: Path, scratch: Path, on_update: Callable[[str], None] | None
    ) -> None:
        """`folder` is the test's own. With `on_update`, golden files are rewritten."""
        self.url = url
        self.on_update = on_update
        self._folder, self._scratch = folder, scratch

    def play(
        self,
        path: FileName | Sequence[FileName] = (),
        *,
        job: Job | FileName | None = None,
        check: bool = True,
        **options: Any,
    ) -> "Played":
        """Play to the end, flat out unless a pace is given. `options` are the job's, and override `job`.

        With `check`, a run that would not exit 0 fails the test.
        """
        __tracebackhide__ = True
        if paths := [path] if isinstance(path, str | os.PathLike) else path:
            options["path"] = [self.locate(one) for one in paths]
        base = job if isinstance(job, Job) else Job() if job is None else load_job(self.locate(job))
        whole = override(base, **options | {"server": self.url, "context": None})
        if not whole.given(_PACES):
            whole = override(whole, interval="0")
        if (whole.capture or whole.request) and whole.capture_to is None:
            folder = tempfile.mkdtemp(prefix="", dir=self._scratch)
            whole = override(whole, capture_to=os.path.join(folder, "captured.jsonl"))
        events: list[Event] = []
        summary = play(whole, on_event=events.append)
        problems = [str(one) for one in events if (one.warning if isinstance(one, Note) else one.error)]
        played = Played(self, whole, summary, problems[:_MOST_PROBLEMS])
        if check and summary.exit_code:
            cause = summary.error or f"{counted(summary.failed + summary.failed_files, 'failure')}"
            raise AssertionError(f"The replay failed: {cause}\n{played}")
        return played

    def locate(self, name: FileName) -> str:
        """A relative name is looked for beside the test, and then in the current folder."""
        given = os.path.expanduser(name)
        if given.startswith("stream:") or "://" in given:
            return given
        beside = os.path.join(self._folder, given)
        for candidate in (beside, given):
            if os.path.exists(candidate) or glob.glob(candidate, recursive=True):
                return candidate
        is_folder_here = os.path.isdir(os.path.dirname(given)) and not os.path.isdir(os.path.dirname(beside))
        return given if is_folder_here else beside


class Played:
    """A finished run, with what it captured."""

    def __init__(self, player: ReplayFixture, job: Job, summary: Summary, problems: list[str]) -> None:
        self.summary = summary
        self.problems = problems
        self._player, self._job = player, job

    @property
    def path(self) -> Path:
        """Of the capture."""
        if self._job.capture_to is None:
            raise JobError("nothing was captured; give play() capture=SUBJECT or request=True", "capture")
        return Path(os.path.expanduser(self._job.capture_to))

    @cached_property
    def messages(self) -> list[Message]:
        messages: list[Message] = []
        play(Job(path=str(self.path), interval="0"), output=messages.append)
        return messages

    @property
    def values(self) -> list[Any]:
        """Each message, parsed as JSON."""
        return [load_json(message.data) for message in self.messages]

    def assert_matches(self, golden: FileName, **rules: Any) -> None:
        """`rules` are those of `diff`: key, unordered, ignore, noise and header."""
        __tracebackhide__ = True
        path = Path(self._player.locate(golden))
        if isinstance(rules.get("noise"), str | os.PathLike):
            rules["noise"] = self._player.locate(rules["noise"])
        if (on_update := self._player.on_update) is not None:
            if self._update(path, rules):
                on_update(f"{path} ({counted(self.summary.captured, 'message')})")
            return
        if not path.exists():
            raise AssertionError(f"{path} does not exist; `pytest --update-golden` writes it.\n{self}")
        found = diff(_shortest(path), self.path, **rules)
        if not found.agrees:
            report = str(found).replace(f"{self.path}:", f"{self.path.name}:")
            raise AssertionError(
                f"{report}\n\n{self}\nThe capture is {self.path}\n"
                f"If the change is intended, `pytest --update-golden` rewrites {path.name}."
            )

    def __str__(self) -> str:
        sent = f"Sent {counted(self.summary.success, 'message')}."
        return "\n".join([sent, *describe_observations(self._job, self.summary), *self.problems])

    def _update(self, path: Path, rules: dict[str, Any]) -> bool:
        """A file that still matches is kept, so that the ignored fields do not change at each update."""
        if _matches(path, self.path, rules):
            return False
        # Only a capture holds subjects, headers and any bytes, but plain records are easier to review.
        may_be_plain = len({message.subject for message in self.messages}) <= 1 and not rules.get("header")
        with tempfile.TemporaryDirectory() as folder:
            # The golden file is replaced only by one that matches. In `out`, braces would be placeholders.
            draft = Path(folder, re.sub("[{}]", "_", path.name))
            captured = Job(path=str(self.path), interval="0", out=str(draft), overwrite=True)
            for out_format in (None, "capture") if may_be_plain else ("capture",):
                summary = play(override(captured, out_format=out_format))
                if _matches(draft, self.path, {}):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(draft, path)
                    return True
        cause = summary.error or "a file of that type would not hold these messages; name it .jsonl"
        raise AssertionError(f"cannot write {path}: {cause}")


def _matches(golden: Path, captured: Path, rules: dict[str, Any]) -> bool:
    try:
        return diff(golden, captured, **rules).agrees
    except JobError:  # it is missing, or too outdated to have the key
        return False


def _shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
