"""A numeric field along the whole archive, for the timeline to draw."""

from replay_console.core import Series, sample_field
from replay_console.gui.model.archive_index import ArchiveIndex
from replay_console.gui.model.archive_queries import ArchiveQueries
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.signal import Signal

POINTS = 8000  # several for each pixel, so that zooming in shows more


class FieldPlot:
    def __init__(self, index: ArchiveIndex, notices: Notices, queries: ArchiveQueries) -> None:
        self._index, self._notices, self._queries = index, notices, queries
        self._sampling = queries.new_task()
        self.field: str | None = None
        self.series: Series | None = None
        self.changed = Signal()
        index.source_changed.connect(lambda: self.plot(None))

    def plot(self, field: str | None) -> None:
        self._sampling.cancel()
        self.field, self.series = field, None
        if field:
            self._sampling.start(self._sample(field))
        self.changed.emit()

    async def _sample(self, field: str) -> None:
        with self._notices.on_failure(f"Cannot plot {field}"):
            await self._queries.follow(self._take, sample_field, self._index.source, field, POINTS)
        self._queries.process.close()
        if not (self.series and self.series.done):  # it failed, and would seem to be read for ever
            self.field = self.series = None
            self.changed.emit()

    def _take(self, series: Series) -> None:
        self.series = series
        self.changed.emit()
