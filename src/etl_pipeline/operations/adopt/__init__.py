"""Adopt: taking over a table that has rows already, in place, or one whose owner has been renamed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Literal

from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.files import ADOPTED
from etl_pipeline.ledger.marks import Mark
from etl_pipeline.model.batches import Delivery, Plan, RunOptions
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.operations.adopt.first_mark import first_mark
from etl_pipeline.operations.adopt.renames import recover
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.marks import copy_to_variable, later
from etl_pipeline.steps.plan.deliveries import find_deliveries
from etl_pipeline.steps.plan.stored import LedgerState
from etl_pipeline.steps.work_area import temporary
from etl_pipeline.write.existing_table import ExistingTable


@dataclass(frozen=True)
class AdoptOptions:
    mark: str | None = None
    #: Globs for the files whose rows the table has. None if the user has not said.
    loaded: Sequence[str] | None = None
    dry_run: bool = False


@dataclass
class Adoption:
    """As `adopt --json` prints it."""

    table: str
    status: Literal["adopted", "recovered", "skipped", "failed"]
    rows: int | None = None
    watermark: str | None = None
    loaded_files: list[str] = field(default_factory=list)
    #: What was done, or in a dry run would be, and what was not.
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def adopt(job: Job, options: AdoptOptions) -> Adoption:
    """Take over the source's table, wholly or not at all. Raises `PipelineError`, with the reason."""
    source = job.source
    if options.mark and not source.cursor:
        raise ConfigError(f"--mark needs a cursor. Set {source.setting}.incremental.")
    with job.environment.locked(source.name, dry_run=options.dry_run) as ledger:
        notes: list[str] = []
        for each in job.pipeline.with_children(source):
            own, owner = Ledger(ledger.database, ledger.pipeline, each.name), ledger.schemas.find(each.table)
            if owner and (owner.pipeline, owner.source) != (own.pipeline, own.source):
                notes += recover(job.environment, own, each.table, dry_run=options.dry_run)
        if notes:
            return Adoption(
                source.table, "recovered", watermark=ledger.marks.value(source.cursor), notes=notes
            )
        owner = ledger.schemas.find(source.table)
        if not ledger.database.has_table(source.table):
            return Adoption(
                source.table,
                "skipped",
                notes=[f"{ledger.database.label()} has no such table. The first run creates it."],
            )
        if owner and not owner.is_adopted:
            return Adoption(source.table, "skipped", notes=["The table is this source's already."])
        with ledger.database.transaction():
            adoption = _take_over(job, ledger, options, is_new=not owner)
        if adoption.watermark and not options.dry_run:
            adoption.notes += copy_to_variable(source, adoption.watermark, job.connections)
    return adoption


def _take_over(job: Job, ledger: Ledger, options: AdoptOptions, *, is_new: bool) -> Adoption:
    source, table = job.source, ExistingTable(ledger.database, job.source)
    table.check()
    adoption = Adoption(source.table, "adopted", rows=ledger.database.count(source.table))
    can_recognise_rows = source.key or source.cursor or source.is_snapshot
    if is_new and adoption.rows and options.loaded is None and not can_recognise_rows:
        raise ConfigError(
            "The source has no key or cursor, so adopt cannot tell which of its files the table has already. "
            f"Run it again with --source {source.name}, and either --loaded GLOB, which may be '*', "
            "or --none-loaded."
        )
    for delivery in _loaded_files(job, options.loaded or ()):
        ledger.files.record_load(delivery, ADOPTED)
        adoption.loaded_files.append(delivery.file)

    stored = adoption.watermark = ledger.marks.value(source.cursor)
    if source.cursor and (options.mark or not stored):
        mark, origin = first_mark(job, table, options.mark)
        if stored and later(stored, mark) != mark:
            raise BatchError(f"The mark is {stored}, and never goes back. A backfill reads earlier rows.")
        if mark:
            ledger.marks.set(
                Mark(cursor_column=source.cursor, mark=mark, run_id=ADOPTED, updated_at=datetime.now(UTC))
            )
            adoption.notes.append(f"The mark is {mark}, from {origin}.")
        adoption.watermark = mark

    adoption.notes += table.prepare(forgets_lineage=is_new, dry_run=options.dry_run) + table.cautions()
    pinned = [] if is_new else ledger.schemas.latest(source.table).pinned.dump()
    ledger.schemas.record(source.table, pinned, source.key, "adopt", ADOPTED)
    ledger.schemas.note_rows(source.table, bool(adoption.rows))
    if source.lake:
        adoption.notes.append("The lake gets only the rows that load from now on.")
    return adoption


def _loaded_files(job: Job, globs: Sequence[str]) -> list[Delivery]:
    if not globs:
        return []
    if not job.source.reads_files or job.source.is_snapshot:
        raise ConfigError("--loaded is for a source whose files each add to the table.")
    with temporary(job):
        run = Plan(run_id=job.run_id, started_at=datetime.now(UTC), options=RunOptions())
        found = find_deliveries(job, run, LedgerState())
    chosen: dict[str, Delivery] = {}
    for glob in globs:
        matches = [
            each
            for each in found.deliveries
            if fnmatchcase(each.file, glob) or fnmatchcase(each.file, f"*/{glob}")
        ]
        if not matches:
            raise ConfigError(f"--loaded {glob} matches no file of {job.source.path}.")
        chosen |= {each.file: each for each in matches}
    for file in chosen.keys() & found.unreadable.keys():
        raise BatchError(found.unreadable[file])
    return list(chosen.values())
