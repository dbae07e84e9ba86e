"""`_pipeline_outages`: how many reads in a row have found a source's API down."""

from __future__ import annotations

from datetime import datetime

from etl_pipeline.config.api import CircuitBreaker
from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.value import Value


class Outage(Value):
    failures: int
    failed_at: datetime

    def open_until(self, breaker: CircuitBreaker | None) -> datetime | None:
        """When the next trial is due, if the circuit is open."""
        return self.failed_at + breaker.wait if breaker and self.failures >= breaker.failures else None


class OutageLog(SourceRecords):
    def count_failure(self) -> None:
        failures = outage.failures if (outage := self.get()) else 0
        self.put("_pipeline_outages", ["pipeline", "source"], failures=failures + 1, failed_at=self.now)

    @sql
    def get(self) -> Outage | None: ...
    @sql
    def clear(self) -> None: ...
