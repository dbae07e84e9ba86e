"""`pipeline_watermarks`: a source's high-water mark."""

from __future__ import annotations

from datetime import datetime

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.value import Value


class Mark(Value):
    cursor_column: str
    mark: str
    run_id: str
    updated_at: datetime


class MarkStore(SourceRecords):
    def value(self, cursor: str | None) -> str | None:
        """None too if the stored mark is of another column."""
        stored = self.get() if cursor else None
        return stored.mark if stored and stored.cursor_column == cursor else None

    def set(self, mark: Mark | None) -> None:
        if mark:
            self.put("pipeline_watermarks", ["pipeline", "source"], **dict(mark))
        else:
            self._delete()

    @sql
    def get(self) -> Mark | None: ...
    @sql
    def _delete(self) -> None: ...
