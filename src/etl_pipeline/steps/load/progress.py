"""The part of `load` that moves a source's files, dates and mark on, and notes what they were before."""

from __future__ import annotations

from datetime import UTC, datetime
from itertools import zip_longest

from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.dates import DateStatus
from etl_pipeline.ledger.files import FileStatus, KnownFile
from etl_pipeline.ledger.marks import Mark
from etl_pipeline.ledger.undo_records import UndoRecord
from etl_pipeline.model.batches import Plan
from etl_pipeline.model.results import Counts, RunResult
from etl_pipeline.steps.marks import later
from etl_pipeline.write.plan import WritePlan


def record_progress(ledger: Ledger, plan: WritePlan, greatest_cursor: str | None) -> None:
    source = plan.source
    if plan.batch.is_compared:
        return
    if plan.starts_afresh:
        ledger.marks.set(None)
        ledger.files.forget_loaded()
    for known in plan.replaces_files:
        ledger.files.restore(known, FileStatus.WITHDRAWN)
    for delivery in plan.batch.deliveries if plan.is_delivery and source.reads_files else ():
        if not delivery.window.end:  # A backfill read only a part of it.
            ledger.files.record_load(delivery, plan.batch.id)
    if plan.is_delivery and (checkpoint := plan.batch.deliveries[0].checkpoint):
        ledger.checkpoints.reach(checkpoint, is_whole=plan.batch.replaces_table)
    if source.cursor and plan.moves_mark:
        stored = ledger.marks.value(source.cursor)
        if (mark := later(stored, greatest_cursor)) and mark != stored:
            ledger.marks.set(
                Mark(cursor_column=source.cursor, mark=mark, run_id=plan.run_id, updated_at=datetime.now(UTC))
            )


def record_dates(ledger: Ledger, run: Plan, result: RunResult) -> None:
    """Note what became of each date of a dated path. One that has a failed file is not complete."""
    if result.is_replay or (run.options.full_refresh and result.error):
        return
    states: dict[datetime, DateStatus] = dict.fromkeys(run.skipped_dates, "loaded")
    for batch, ended in zip_longest(run.batches, result.batches):
        has_failed = not ended or ended.status == "failed"
        state: DateStatus = "halted" if ended and ended.gate else "failed" if has_failed else "loaded"
        for date in (each.dated for each in batch.deliveries if each.dated):
            if states.get(date, "loaded") == "loaded":
                states[date] = state
    for date, state in states.items():
        ledger.dates.record(date, state, run.run_id)
    for date in (each for each in run.due_dates if each not in states):
        ledger.dates.record_absent(date, run.run_id)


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
        withdrew_rows=bool(plan.replaces_files or plan.replaces_table) and not plan.schema.is_new_table,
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
