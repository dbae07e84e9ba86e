"""The part of `load` that moves a source's files and mark on, and notes what they were before."""

from __future__ import annotations

from datetime import UTC, datetime

from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.files import FileStatus, KnownFile
from etl_pipeline.ledger.marks import Mark
from etl_pipeline.ledger.undo_records import UndoRecord
from etl_pipeline.model.results import Counts
from etl_pipeline.steps.marks import later
from etl_pipeline.write.plan import WritePlan


def record_progress(ledger: Ledger, plan: WritePlan, greatest_cursor: str | None) -> None:
    source = plan.source
    if plan.starts_afresh:
        ledger.marks.set(None)
        ledger.files.forget_loaded()
    for known in plan.replaces_files:
        ledger.files.restore(known, FileStatus.WITHDRAWN)
    for delivery in plan.batch.deliveries if plan.is_delivery and source.reads_files else ():
        if not delivery.window.end:  # A backfill read only a part of it.
            ledger.files.record_load(delivery, plan.batch.id)
    if source.cursor and plan.moves_mark:
        stored = ledger.marks.value(source.cursor)
        if (mark := later(stored, greatest_cursor)) and mark != stored:
            ledger.marks.set(
                Mark(cursor_column=source.cursor, mark=mark, run_id=plan.run_id, updated_at=datetime.now(UTC))
            )


def undo_record(ledger: Ledger, plan: WritePlan, counts: Counts, runs_met: set[str]) -> UndoRecord:
    """What undoing the batch has to put back. Call it before `record_progress`."""
    mark, relies_on = ledger.marks.get(), set(runs_met) if plan.relies_on_stored_rows else set()
    if mark and counts.behind_mark and plan.relies_on_stored_rows:
        relies_on.add(mark.run_id)
    if plan.retries and counts.read > counts.rejected:
        relies_on.add(plan.retries.run_id)
    return UndoRecord(
        schema_version=plan.schema.version,
        has_the_mark=plan.moves_mark,
        emptied_table=plan.replaces_table,
        mark=mark,
        files=_displaced_files(ledger, plan) if plan.is_delivery else [],
        relies_on=relies_on,
    )


def _displaced_files(ledger: Ledger, plan: WritePlan) -> list[KnownFile]:
    if plan.starts_afresh:
        return [
            each
            for each in ledger.files.history().known
            if each.status in (FileStatus.LOADED, FileStatus.REPEAT)
        ]
    again = (ledger.files.history(each).entry(each) for each in plan.batch.deliveries)
    return [*plan.replaces_files, *(each for each in again if each and each.status is FileStatus.LOADED)]
