"""`_pipeline_dates`: what became of each date of a dated path."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords

DateStatus = Literal["loaded", "missing", "halted", "failed", "undone"]


class DateLog(SourceRecords):
    def record(self, date: datetime, status: DateStatus, run_id: str) -> None:
        key = ["pipeline", "source", "source_date"]
        self.put("_pipeline_dates", key, source_date=date, status=status, run_id=run_id)

    @sql
    def record_absent(self, date: datetime, run_id: str) -> None:
        """Record that the date has no file. One that has loaded stays so, as its file may be archived."""

    @sql
    def record_undo(self, run_id: str) -> None:
        """Call it once the run's batches are marked as undone. A date that another run loaded stays."""

    @sql
    def owed(self) -> set[datetime]: ...
    @sql
    def between(self, start: datetime, end: datetime) -> list[tuple[datetime, DateStatus]]:
        """With those that loaded under format 1. Where a date comes twice, the later entry holds."""

    @sql
    def bounds(self) -> tuple[datetime | None, datetime | None]: ...
