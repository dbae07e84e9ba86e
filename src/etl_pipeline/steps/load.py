"""Load: under the source's lock, commit each batch with its rejects and its records, or nothing of it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime

import polars as pl

from etl_pipeline import warehouse
from etl_pipeline.batches import Batch, Plan
from etl_pipeline.errors import BatchError, ConfigError, PipelineError, TransientError
from etl_pipeline.results import BatchResult, Counts, Findings, RunResult
from etl_pipeline.rows import RUN_ID
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.marks import later
from etl_pipeline.steps.placing import is_overtaken, place
from etl_pipeline.warehouse.files import FileStatus
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.merge import Merge, Placement
from etl_pipeline.warehouse.migrations import migrate

log = logging.getLogger(__name__)

#: Gives a batch's validated chunks, and has filled in the findings by the time that they end.
RowsOf = Callable[[Batch, Findings], Generator[pl.DataFrame]]


def load(job: Job, plan: Plan, rows_of: RowsOf) -> RunResult:
    """A failure is in the result, not raised. Called again with the same plan, it loads nothing twice."""
    result = new_result(job, plan)
    try:
        with _locked(job, plan) as ledger:
            _load_run(job, plan, rows_of, ledger, result)
    except (BatchError, TransientError) as error:
        result.fault, result.is_transient = result.fault or str(error), isinstance(error, TransientError)
    result.ended_at = datetime.now(UTC)
    return result


def announce(job: Job, plan: Plan) -> None:
    """Note the planned files in the ledger, so that a run that loads before this one knows of them."""
    with _locked(job, plan) as ledger, ledger.database.transaction():
        _note_files(job, plan, ledger)


def _note_files(job: Job, plan: Plan, ledger: Ledger) -> None:
    for batch in plan.batches if job.source.reads_files else ():
        for delivery in batch.deliveries:
            ledger.note_file(delivery, FileStatus.PENDING)


def new_result(job: Job, plan: Plan) -> RunResult:
    """The result of a run that has loaded nothing yet."""
    return RunResult(
        pipeline=job.pipeline.name,
        source=job.source.name,
        table=job.source.table,
        run_id=plan.run_id,
        started_at=plan.started_at,
        ended_at=datetime.now(UTC),
        dry_run=plan.options.dry_run,
        skipped_files=plan.skipped_files,
        warnings=list(plan.warnings),
        fault=plan.error,
        is_transient=plan.is_transient,
        watermark=plan.mark,
    )


@contextmanager
def _locked(job: Job, plan: Plan) -> Iterator[Ledger]:
    """The ledger, up to date and under the source's lock. In a dry run, all that is done to it is undone."""
    is_dry = plan.options.dry_run
    with warehouse.connect(job.pipeline, job.connections, create=not is_dry) as database:
        ledger = Ledger(database, job.pipeline.name, job.source.name)
        with database.lock(ledger.lock_name), database.transaction(keep=False) if is_dry else nullcontext():
            migrate(database)
            yield ledger


def _load_run(job: Job, plan: Plan, rows_of: RowsOf, ledger: Ledger, result: RunResult) -> None:
    config_hash = job.pipeline.config_hash(job.source)
    with ledger.database.transaction():
        ledger.start_run(plan, config_hash)
        _note_files(job, plan, ledger)
    try:
        committed = ledger.committed_batches(plan.run_id)
        for batch in plan.batches:
            result.batches.append(committed.get(batch.id) or _load_batch(job, plan, batch, rows_of, ledger))
    except BaseException as error:
        result.fault = str(error) if isinstance(error, PipelineError) else f"The run was stopped: {error!r}."
        raise
    finally:
        result.skipped_files += sum(batch.status == "skipped" for batch in result.batches)
        result.ended_at = datetime.now(UTC)
        with ledger.database.transaction():
            for delivery in plan.repeats:
                ledger.note_file(delivery, FileStatus.REPEAT)
            ledger.end_run(plan, config_hash, result)
            if not result.dry_run:
                result.watermark = ledger.mark(job.source.cursor)


def _load_batch(job: Job, plan: Plan, batch: Batch, rows_of: RowsOf, ledger: Ledger) -> BatchResult:
    result = BatchResult(id=batch.id, file=batch.label, status="skipped")
    if is_overtaken(job, plan, batch, ledger):
        return result
    database, started_at = ledger.database, datetime.now(UTC)
    ledger.record_batch(plan.run_id, batch, started_at, None)
    try:
        with database.transaction(), closing(rows_of(batch, result.findings)) as chunks:
            loaded = _merge(job, plan, batch, chunks, ledger, result)
            ledger.record_batch(plan.run_id, batch, started_at, loaded)
        return loaded
    except (TransientError, OSError) as error:
        raise TransientError(str(error)) from error
    except (BatchError, ConfigError) as error:
        named = any(delivery.file in str(error) for delivery in batch.deliveries) or isinstance(
            error, ConfigError
        )
        result.error = str(error) if named else f"{batch.label}: {error}"
    except Exception as error:
        log.exception("Loading %s failed", batch.label)
        result.error = f"{batch.label}: unexpected {type(error).__name__}. The log has the details."
    result.status = "failed"
    ledger.record_batch(plan.run_id, batch, started_at, result)
    return result


def _merge(
    job: Job, plan: Plan, batch: Batch, chunks: Generator[pl.DataFrame], ledger: Ledger, result: BatchResult
) -> BatchResult:
    if batch.error:
        raise BatchError(batch.error)
    placement = place(job, plan, batch, ledger)
    merge = Merge(ledger, job.source, batch, placement, plan.run_id)
    merge.stage(chunk.with_columns(pl.lit(plan.run_id).alias(RUN_ID)) for chunk in chunks)
    merged = merge.finish()

    findings = result.findings
    counts = merged.counts + Counts(
        read=findings.read, superseded=findings.superseded, behind_mark=findings.behind_mark
    )
    if counts.accounted_for != counts.read:
        raise BatchError(
            f"{counts.read:,} rows were read, but the database accounts for {counts.accounted_for:,}, "
            f"so nothing was committed. Is there a trigger or a rule on {job.source.table}?"
        )

    _record_progress(job, plan, batch, placement, findings, ledger)
    outcome = {
        "status": "succeeded",
        "counts": counts,
        "removed": merged.removed,
        "resolved": merged.resolved,
    }
    return result.model_copy(update=outcome)


def _record_progress(
    job: Job, plan: Plan, batch: Batch, placement: Placement, findings: Findings, ledger: Ledger
) -> None:
    if placement.replaces_table:
        ledger.forget_progress()
    elif placement.replaces_file:
        ledger.withdraw_file(placement.replaces_file)
    for delivery in batch.deliveries:
        if job.source.reads_files and not delivery.window.end:  # A backfill read only a part of it.
            ledger.record_file(delivery, FileStatus.LOADED, batch.id)
    if (cursor := job.source.cursor) and not plan.options.is_backfill:
        stored = ledger.mark(cursor)
        if (mark := later(stored, findings.mark)) and mark != stored:
            ledger.set_mark(cursor, mark, plan.run_id)
