"""A dry run plays flat out into outputs that only count."""

from collections import Counter
from collections.abc import Iterator

from replay_console.core.events import Note
from replay_console.core.job.model import DEFAULT_SUBJECT
from replay_console.core.outputs.base import Delivery, Output
from replay_console.core.system.units import counted

_MOST_SUBJECTS = 50


class DryOutput(Output):
    def __init__(self, real: Output) -> None:
        super().__init__(real.spec, real.context)
        self._place = real.describe()
        self._subjects: Counter[bytes | None] = Counter()
        self._others = 0

    def describe(self) -> str:
        return self._place

    async def send(self, delivery: Delivery) -> None:
        batch = delivery.batch
        fixed = (self.spec.subject or DEFAULT_SUBJECT).encode()
        for subject, count in (Counter(batch.subjects) if batch.subjects else {fixed: len(batch)}).items():
            if subject in self._subjects or len(self._subjects) < _MOST_SUBJECTS:
                self._subjects[subject] += count
            else:
                self._others += count
        delivery.finish()

    def tally(self) -> Iterator[Note]:
        if not self.spec.is_nats:
            yield Note(f"  {self._place}: {counted(self._subjects.total() + self._others, 'message')}")
            return
        for subject, count in self._subjects.most_common():
            yield Note(f"  {(subject or b'').decode(errors='replace')}: {counted(count, 'message')}")
        if self._others:
            yield Note(f"  other subjects: {counted(self._others, 'message')}")
