"""What one output does to a message before it is sent: its own where and map, its subject and headers."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat

from replay_console.core.batch import Batch
from replay_console.core.job.model import DEFAULT_SUBJECT, Job, OutputSpec
from replay_console.core.routing.headers import HeaderFilter, HeaderTemplate, without_effect
from replay_console.core.routing.subjects import OwnSubjects, SubjectTemplate
from replay_console.core.routing.template import at_fields
from replay_console.core.stages.rewrite import Rewrite


class Route:
    def __init__(self, spec: OutputSpec, job: Job) -> None:
        """Raises JobError."""
        self._spec = spec
        self._is_jetstream = spec.traits.acknowledges
        is_shaped = spec.where is not None or spec.map is not None
        self._rewrite = Rewrite(spec.where, spec.map, spec.name) if is_shaped else None
        self.subject = DEFAULT_SUBJECT if spec.subject is None else spec.subject
        self._subject = SubjectTemplate(self.subject, "subject" if spec.subject == job.subject else "ports")
        self._own_subjects = OwnSubjects(job.remap)
        self._headers = [
            HeaderTemplate(text, "header" if text in job.header else "ports", jetstream=self._is_jetstream)
            for text in spec.header
        ]
        self._left_out = HeaderFilter([*job.drop_header, *(header.name for header in self._headers)])
        texts = {self.subject: "subject", spec.path or "": "out"} | dict.fromkeys(spec.header, "header")
        # Each placeholder that may be a mistyped built-in one, with the option to blame.
        self.at_fields = {name: field for text, field in texts.items() for name in at_fields(text)}
        self.subjects = [self._subject.covering]

    def destinations_of(self, patterns: list[str]) -> list[str]:
        """Patterns that cover where it sends records whose own subjects match `patterns`."""
        return self._own_subjects.renamed(patterns) if self._spec.subject is None else self.subjects

    def remaps(self, subjects: Iterable[bytes | None]) -> bool:
        return any(map(self._own_subjects.has_rule_for, filter(None, set(subjects))))

    def shape(self, batch: Batch) -> Batch:
        return batch if self._rewrite is None else self._rewrite.one(batch)

    def prepare(self, batch: Batch) -> Batch:
        """Leaves `batch` as it is, since other outputs get it too."""
        batch = self.shape(batch)
        errors: dict[int, str] = {}
        subjects, headers = batch.subjects, batch.headers
        if self._subject.covering != self.subject:
            subjects, errors = self._subject.render(batch)
        elif self._spec.subject is not None:
            subjects = None if self._spec.is_nats else [self.subject.encode()] * len(batch)
        elif subjects is not None and self._spec.is_nats:
            subjects, errors = self._own_subjects.render(subjects)
        if headers is not None:
            headers = self._left_out.apply(headers)
            if self._spec.is_nats:
                headers = without_effect(
                    headers, subjects or repeat(self.subject.encode()), every=self._is_jetstream
                )
        for header in self._headers:
            lines, failed = header.render(batch)
            headers = lines if headers is None else list(map(bytes.__add__, headers, lines))
            errors = failed | errors
        if subjects is batch.subjects and headers is batch.headers:
            return batch
        return replace(batch, subjects=subjects, headers=headers).without(errors)
