"""What the ledger says of a source before a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from etl_pipeline.ledger.files import FileHistory
from etl_pipeline.ledger.history import LatestLoad
from etl_pipeline.ledger.outages import Outage
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.plan.dates import Backlog
from etl_pipeline.write.strategies import loads_each_snapshot
from etl_pipeline.write.strategies.sightings import SightingLog, Snapshot


@dataclass(frozen=True)
class LedgerState:
    files: FileHistory = field(default_factory=FileHistory)
    schema: Schema = field(default_factory=Schema)
    latest: LatestLoad | None = None
    has_table: bool = False
    has_rows: bool = False
    #: Whether somebody else took all its rows out.
    was_emptied: bool = False
    mark: str | None = None
    backlog: Backlog = field(default_factory=Backlog)
    owed_dates: set[datetime] = field(default_factory=set)
    #: Where every date's snapshot loads: those that have.
    snapshots: list[Snapshot] = field(default_factory=list)
    #: The date and the fingerprint of each snapshot that was undone.
    undone: set[tuple[datetime | None, str]] = field(default_factory=set)
    #: Whether the schedule must leave the source alone, until somebody has run it by hand.
    is_held: bool = False
    outage: Outage | None = None


def read_ledger(job: Job, *, dry_run: bool) -> LedgerState:
    source = job.source
    with job.environment.reading(source.name, dry_run=dry_run) as ledger:
        if not ledger:
            return LedgerState()
        ledger.erasures.in_force()  # A wrong secret fails the run before anything is fetched.
        version, history = ledger.schemas.latest(source.table), ledger.history
        has_log = version.has_table and loads_each_snapshot(source)
        return LedgerState(
            files=ledger.files.history(),
            schema=version.pinned,
            latest=history.latest_load(),
            has_table=version.has_table,
            has_rows=version.has_table and ledger.database.has_rows(source.table),
            was_emptied=version.has_table and ledger.schemas.was_emptied(source.table),
            mark=ledger.marks.value(source.cursor),
            backlog=Backlog.of(source, history) if source.dated else Backlog(),
            owed_dates=ledger.dates.owed() if source.dated else set(),
            snapshots=SightingLog(ledger.database, source.table).snapshots() if has_log else [],
            undone=history.undone_snapshots() if source.is_snapshot and source.reads_files else set(),
            is_held=not source.reads_files and history.awaits_a_person(),
            outage=None if source.reads_files else ledger.outages.get(),
        )
