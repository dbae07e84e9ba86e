"""The part of `load` that moves a source's files and mark on, and notes what they were before."""

from __future__ import annotations

from datetime import UTC, datetime

from etl_pipeline.model.batches import Plan
from etl_pipeline.model.results import Counts, Findings
from etl_pipeline.steps.marks import later
from etl_pipeline.warehouse.evolution import SchemaChange
from etl_pipeline.warehouse.files import FileStatus, KnownFile
from etl_pipeline.warehouse.journal import Before
from etl_pipeline.warehouse.ledger import Ledger, Mark
from etl_pipeline.warehouse.stage import Stage


def record_progress(plan: Plan, stage: Stage, findings: Findings, ledger: Ledger) -> None:
    source, batch = stage.source, stage.batch
    if batch.replaces_table:
        ledger.forget_progress()
    elif stage.placement.replaces_file:
        ledger.withdraw_file(stage.placement.replaces_file)
    for delivery in batch.deliveries:
        if source.reads_files and not delivery.window.end:  # A backfill read only a part of it.
            ledger.record_file(delivery, FileStatus.LOADED, batch.id)
    if (cursor := source.cursor) and not plan.options.is_backfill:
        stored = ledger.mark(cursor)
        if (mark := later(stored, findings.mark)) and mark != stored:
            now = datetime.now(UTC)
            ledger.set_mark(Mark(cursor_column=cursor, mark=mark, run_id=plan.run_id, updated_at=now))


def found_by(plan: Plan, stage: Stage, change: SchemaChange, counts: Counts, ledger: Ledger) -> Before:
    """What undoing the batch has to put back. Call it before `record_progress`."""
    batch = stage.batch
    # What a database or an API gave is read again once the mark is back, but a file is not.
    relies_on = set(filter(None, stage.runs_met)) if stage.source.reads_files or batch.replay else set()
    mark = ledger.whole_mark()
    if mark and counts.behind_mark and stage.source.reads_files:
        relies_on.add(mark.run_id)
    if batch.replay and counts.read > counts.rejected:
        relies_on.add(batch.replay.run_id)
    return Before(
        schema_version=change.version,
        has_the_mark=not (batch.replay or plan.options.is_backfill),
        mark=mark,
        files=[] if batch.replay else _displaced(stage, ledger),
        relies_on=relies_on,
    )


def _displaced(stage: Stage, ledger: Ledger) -> list[KnownFile]:
    if stage.batch.replaces_table:
        return [
            each for each in ledger.files().known if each.status in (FileStatus.LOADED, FileStatus.REPEAT)
        ]
    [delivery] = stage.batch.deliveries
    return [
        each
        for each in ledger.files(like=delivery).known
        if each.status is FileStatus.LOADED
        and (each.file == stage.placement.replaces_file or each.fingerprint == delivery.fingerprint)
    ]
