"""What the ledger says of a source before a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from etl_pipeline import warehouse
from etl_pipeline.steps.job import Job
from etl_pipeline.warehouse.files import FileHistory
from etl_pipeline.warehouse.ledger import LatestLoad, Ledger
from etl_pipeline.warehouse.migrations import stored_format
from etl_pipeline.warehouse.schema import Schema, pinned_schema


@dataclass(frozen=True)
class Stored:
    files: FileHistory = field(default_factory=FileHistory)
    schema: Schema = field(default_factory=Schema)
    latest: LatestLoad | None = None
    has_table: bool = False
    mark: str | None = None
    #: The start of the first interval that the schedule ran for.
    scheduled_since: datetime | None = None


def read_ledger(job: Job) -> Stored:
    with warehouse.connect(job.pipeline, job.connections) as database:
        if not stored_format(database):
            return Stored()
        ledger, table = Ledger(database, job.pipeline.name, job.source.name), job.source.table
        return Stored(
            ledger.files(),
            pinned_schema(ledger, table),
            ledger.latest_load(),
            database.has_table(table),
            ledger.mark(job.source.cursor),
            ledger.scheduled_since() if job.source.dated else None,
        )
