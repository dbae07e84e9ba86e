"""What the ledger says of a source before a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from etl_pipeline.steps.job import Job
from etl_pipeline.warehouse.files import FileHistory
from etl_pipeline.warehouse.ledger import LatestLoad, Ledger
from etl_pipeline.warehouse.migrations import stored_format
from etl_pipeline.warehouse.past import Past
from etl_pipeline.warehouse.schema import Schema
from etl_pipeline.warehouse.versions import Versions


@dataclass(frozen=True)
class Stored:
    files: FileHistory = field(default_factory=FileHistory)
    schema: Schema = field(default_factory=Schema)
    latest: LatestLoad | None = None
    has_table: bool = False
    mark: str | None = None
    #: The start of the first interval that the schedule ran for.
    scheduled_since: datetime | None = None
    #: The latest load, if it was undone.
    undone: LatestLoad | None = None
    #: Whether the schedule must leave the source alone, until somebody has run it by hand.
    is_held: bool = False


def read_ledger(job: Job) -> Stored:
    with job.environment.connect() as database:
        if not stored_format(database):
            return Stored()
        ledger = Ledger(database, job.pipeline.name, job.source.name)
        versions = Versions(ledger, job.source.table)
        latest, undone = ledger.latest_load(), ledger.latest_load("UNDONE")
        return Stored(
            ledger.files(),
            Schema.current(versions),
            latest,
            versions.has_table,
            ledger.mark(job.source.cursor),
            ledger.scheduled_since() if job.source.dated else None,
            undone if undone and not (latest and latest.ended_at > undone.ended_at) else None,
            not job.source.reads_files and Past(ledger).awaits_a_person(),
        )
