"""One batch's transaction: stage its rows, classify them, check the gates, and apply the change set."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, nullcontext
from datetime import UTC, datetime

import polars as pl

from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Batch, Plan
from etl_pipeline.model.errors import ALLOW_EMPTY, BatchError, did_you_mean
from etl_pipeline.model.results import BatchResult, Counts, Findings
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load import gates, notices
from etl_pipeline.steps.load.copying import LossError, copy_rows
from etl_pipeline.steps.load.lake_files import LakeFiles
from etl_pipeline.steps.load.late_masks import mask_earlier_values
from etl_pipeline.steps.load.losses import refuse_losses
from etl_pipeline.steps.load.outbox_writer import OutboxWriter
from etl_pipeline.steps.load.parents import Parents
from etl_pipeline.steps.load.progress import record_progress, undo_record
from etl_pipeline.steps.pending_migrations import announce_held
from etl_pipeline.steps.validate.orphans import left_behind
from etl_pipeline.write.changes import ChangeSet, Write, Writer
from etl_pipeline.write.client_comparison import ClientComparison
from etl_pipeline.write.consistency import refuse_unknown_runs
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.planner import plan_write
from etl_pipeline.write.quarantine import quarantine_for
from etl_pipeline.write.stage import Stage
from etl_pipeline.write.strategies import strategy_for
from etl_pipeline.write.strategies.repair import Repair
from etl_pipeline.write.unavailable import UnavailableValues
from etl_pipeline.write.undo_log import UndoLog, expire_undo_data


def commit_batch(
    job: Job,
    run: Plan,
    batch: Batch,
    chunks: Iterator[pl.DataFrame],
    ledger: Ledger,
    findings: Findings,
    parents: Parents | None = None,
) -> BatchResult:
    """Call it inside a transaction. `findings` are validation's, and are complete once `chunks` has ended."""
    source, database = job.source, ledger.database
    keeps_undo, is_sent = bool(job.pipeline.retention.undo), bool(job.pipeline.destinations_of(source))
    plan = plan_write(ledger, source, run, batch, keeps_undo=keeps_undo, has_destinations=is_sent)

    def pending_migrations(*absent: str) -> list[str]:
        pending, dry_run = plan.schema.pending(absent), run.options.dry_run
        return [announce_held(job.environment, plan.table, each, dry_run=dry_run) for each in pending]

    if plan.schema.is_blocked:
        raise BatchError(" ".join(pending_migrations()))
    if plan.schema.rewrites or plan.schema.newly_masked:
        # Drop the undo rows: they have the old column types, and may hold values that are now masked.
        expire_undo_data(ledger, datetime.now(UTC))
        for log in UndoLog.all_of(database, plan.table):
            log.drop()
    if source.masks and (plan.schema.newly_masked or run.options.rebuilds):
        mask_earlier_values(job, run, plan.schema.newly_masked, ledger)

    strategy = Repair(ledger, plan) if batch.is_compared else strategy_for(source)(database, plan)
    outbox = OutboxWriter(job, plan, ledger, dry_run=run.options.dry_run)
    quarantine, writer = quarantine_for(ledger, plan), Writer(database, plan, outbox.touched)
    stage, has_lake = strategy.stage, source.lake and not run.options.dry_run
    unavailable = UnavailableValues(stage)
    compared = (
        ClientComparison.where_it_pays(ledger, stage, reads_table=job.validates_in_target)
        if strategy.compares_by_key
        else None
    )
    with closing(LakeFiles(job, run, plan, ledger)) if has_lake else nullcontext() as lake:
        try:
            chunks = parents.keep(chunks) if parents else chunks
            copy_rows(job, chunks, unavailable, quarantine, lake, outbox, compared)
        except LossError as error:
            raise BatchError(" ".join([str(error), *pending_migrations()])) from None
        _refuse_ambiguous_points(plan, findings, ledger)
        withdrawn = _withdraw_replaced_rows(ledger, stage, writer, findings.read, compared)
        plan.schema.apply(run.run_id)
        unfilled = unavailable.fill()
        stage.refuse_lost_values()

        changes = strategy.classify()
        changes = compared.added_to(changes) if compared else changes
        if changes.runs_met:
            refuse_unknown_runs(source, changes.runs_met - ledger.history.known_runs(changes.runs_met))
        rejects = quarantine.store(stage)
        counts = changes.counts + rejects.counts
        counts += Counts(read=findings.read, superseded=findings.superseded, behind_mark=findings.behind_mark)
        ignored = gates.check(strategy, changes, counts, [findings.newest, run.newest], ledger.history)
        _apply(changes, counts, stage, writer, compared.written if compared else 0)

        strategy.create_indexes()
        outbox.record(stage, changes)
        if parents:
            parents.settle(
                stage.lines(strategy.current_rows()), has_lost_rows=bool(withdrawn or changes.ended)
            )
        _create_stated_indexes(job, plan, ledger)
        ledger.schemas.note_rows(
            plan.table, (counts.inserted > 0 and source.stores_rows) or database.has_rows(plan.table)
        )
        if plan.is_undoable:
            ledger.undo.save(batch.id, undo_record(ledger, plan, counts, changes.runs_met | rejects.runs_met))
        record_progress(ledger, plan, findings.mark)

        odd_volume = gates.odd_volume(plan, counts, ledger.history)
        warnings = [*findings.warnings, *unfilled, *changes.warnings, *outbox.cautions()]
        warnings += pending_migrations(*notices.dropped_columns(plan))
        warnings += filter(None, [odd_volume])
        warnings += notices.cautions(plan, counts, rejects.fixes_taken_back, ignored)
        warnings += left_behind(job, database) if withdrawn or changes.ended else ()
        result = BatchResult(
            id=batch.id,
            file=batch.label,
            status="succeeded",
            counts=counts,
            removed=withdrawn + changes.absent,
            resolved=rejects.resolved,
            attempts=rejects.attempts,
            drift=notices.drift(plan),
            odd_volume=odd_volume,
            findings=findings.model_copy(
                update={"warnings": warnings, "ignored_gate": ignored and ignored.gate}
            ),
        )
        if lake:
            lake.hold_filled(unavailable)
            lake.stage(stage, changes, quarantine, result)
    for table in (
        *strategy.scratch,
        *quarantine.scratch,
        *unavailable.scratch,
        *filter(None, [stage.unchanged_table]),
    ):
        database.drop(table)
    notices.log_batch(plan, result)
    return result


def _refuse_ambiguous_points(plan: WritePlan, findings: Findings, ledger: Ledger) -> None:
    assumed = findings.columns_spelled(is_assumed=True) if plan.is_delivery else []
    if assumed and (findings.columns_spelled(decimal_mark=",") or ledger.history.has_decimal_commas()):
        raise BatchError(
            f"the points in {assumed[0]} may mark decimals or thousands, since this source has shown decimal "
            f'commas. Set columns.{assumed[0]}.decimal_mark to "." or ",".'
        )


def _withdraw_replaced_rows(
    ledger: Ledger, stage: Stage, writer: Writer, read: int, compared: ClientComparison | None
) -> int:
    plan = stage.plan
    is_replacement = (plan.replaces_files or plan.batch.replaces_table) and not plan.schema.is_new_table
    replaced = writer.withdrawal or Write("delete", plan.table)
    is_allowed = plan.source.allow_empty and not read
    if (
        is_replacement
        and not (stage.rows or (compared and compared.rows) or is_allowed)
        and (not plan.source.stores_rows or writer.touches_rows(replaced))
    ):
        advice = "" if read else f" {ALLOW_EMPTY}"
        raise BatchError(f"it has no good rows, so it may not replace those in {plan.table}.{advice}")
    refuse_losses(stage, ledger)
    return writer.withdraw()


def _apply(changes: ChangeSet, counts: Counts, stage: Stage, writer: Writer, written: int) -> None:
    """Raises `BatchError` unless what the database says that it wrote accounts for every row."""
    written += sum(writer.apply(write) * write.is_counted for write in changes.writes)
    written += stage.become_table() if stage.is_table else 0
    written += 0 if stage.plan.source.stores_rows else stage.rows  # They are in the outbox alone.
    if (accounted_for := counts.accounted_for - counts.inserted - counts.updated + written) != counts.read:
        raise BatchError(
            f"{counts.read:,} rows were read, but the database accounts for {accounted_for:,}, "
            f"so nothing was committed. Is there a trigger or a rule on {stage.plan.table}?"
        )


def _create_stated_indexes(job: Job, plan: WritePlan, ledger: Ledger) -> None:
    for stated in job.pipeline.load_table(plan.table).indexes:
        columns = list(map(plan.source.refer, stated))
        for name in set(columns) - plan.types.keys():
            raise BatchError(
                f'load: {plan.table} has no column "{name}" to index.{did_you_mean(name, plan.types)}'
            )
        ledger.database.index(plan.table, columns)
