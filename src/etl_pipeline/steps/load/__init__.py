"""Load: under the source's lock, commit each batch with its rejects and its records, or nothing of it."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from datetime import UTC, datetime

import polars as pl

from etl_pipeline.model.batches import Batch, Plan
from etl_pipeline.model.errors import BatchError, ConfigError, GateError, PipelineError, TransientError
from etl_pipeline.model.results import BatchResult, Findings, RunResult
from etl_pipeline.steps.freshness import staleness
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load.commit import merge_batch
from etl_pipeline.steps.load.placing import is_overtaken
from etl_pipeline.steps.plan.pinning import repin
from etl_pipeline.warehouse.desk import Desk
from etl_pipeline.warehouse.files import FileStatus
from etl_pipeline.warehouse.journal import Journal
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.past import Past
from etl_pipeline.warehouse.schema import Schema
from etl_pipeline.warehouse.versions import Versions

log = logging.getLogger(__name__)

#: Gives a batch's validated chunks, and has filled in the findings by the time that they end.
RowsOf = Callable[[Batch, Findings], Generator[pl.DataFrame]]


def load(job: Job, plan: Plan, rows_of: RowsOf) -> RunResult:
    """A failure is in the result, not raised. Called again with the same plan, it loads nothing twice."""
    result = new_result(job, plan)
    try:
        with job.environment.locked(job.source.name, dry_run=plan.options.dry_run) as ledger:
            load_locked(job, plan, rows_of, ledger, result)
    except (BatchError, TransientError) as error:
        result.fault, result.is_transient = result.fault or str(error), isinstance(error, TransientError)
    result.ended_at = datetime.now(UTC)
    return result


def announce(job: Job, plan: Plan) -> None:
    """Note the planned files in the ledger, so that a run that loads before this one knows of them."""
    with (
        job.environment.locked(job.source.name, dry_run=plan.options.dry_run) as ledger,
        ledger.database.transaction(),
    ):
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
        is_replay=plan.options.trigger == "replay",
        skipped_files=plan.skipped_files,
        warnings=list(plan.warnings),
        fault=plan.error,
        is_transient=plan.is_transient,
        watermark=plan.mark,
    )


def load_locked(job: Job, plan: Plan, rows_of: RowsOf, ledger: Ledger, result: RunResult) -> None:
    """For a caller that holds the lock. It fills in `result`."""
    config_hash, past = job.pipeline.config_hash(job.source), Past(ledger)
    if (undone_at := past.latest_undo()) and undone_at > plan.started_at:
        raise BatchError("A run of this source was undone after this one was planned. Start a new run.")
    with ledger.database.transaction():
        ledger.start_run(plan, config_hash)
        _note_files(job, plan, ledger)
        _apply_retention(job, ledger)
    try:
        result.earlier = past.runs(before=plan.started_at, with_rows=True, deliveries=True)
        plan = _with_freshness(job, plan, rows_of, past, result)
        is_idle_by_hand = plan.skipped_files and not plan.batches and plan.options.trigger == "manual"
        if is_idle_by_hand and past.loaded_under_other_settings(config_hash):
            result.warnings.append(
                "The settings have changed since the last load. A full refresh applies them to it."
            )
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


def _apply_retention(job: Job, ledger: Ledger) -> None:
    now, retention = datetime.now(UTC), job.pipeline.retention
    Journal(ledger).expire(now - retention.undo)
    # An undo may open a reject again, so none goes while that is possible.
    Desk(ledger).drop_closed(now - max(retention.rejects, retention.undo), rereads=job.source.rereads)


def _with_freshness(job: Job, plan: Plan, rows_of: RowsOf, past: Past, result: RunResult) -> Plan:
    """Old files may load, in their order, if a later one of the run is fresh. So that is found out first."""
    stored = past.newest_data()
    finding = staleness(job.source, stored)
    if not finding or plan.options.ignore_gates or plan.options.trigger in ("backfill", "replay"):
        return plan
    if stored and not plan.batches:
        result.warnings.append(f"The source is stale: {finding}.")
    for batch in reversed(plan.batches[1:]):
        with suppress(BatchError), closing(rows_of(batch, findings := Findings())) as chunks:
            deque(chunks, maxlen=0)
            if not staleness(job.source, findings.newest):
                return plan.model_copy(update={"newest": findings.newest})
    return plan


def _load_batch(job: Job, plan: Plan, batch: Batch, rows_of: RowsOf, ledger: Ledger) -> BatchResult:
    result = BatchResult(id=batch.id, file=batch.label, status="skipped")
    if is_overtaken(job, plan, batch, ledger):
        return result
    database, started_at = ledger.database, datetime.now(UTC)
    ledger.record_batch(plan.run_id, batch, started_at, None)
    try:
        batch = repin(job, batch, Schema.current(Versions(ledger, batch.table)).columns)
        if batch.error:
            raise BatchError(batch.error)
        with database.transaction(), closing(rows_of(batch, result.findings)) as chunks:
            loaded = merge_batch(job, plan, batch, chunks, ledger, result)
            ledger.record_batch(plan.run_id, batch, started_at, loaded)
        return loaded
    except (TransientError, OSError) as error:
        raise TransientError(str(error)) from error
    except (BatchError, ConfigError) as error:
        named = any(delivery.file in str(error) for delivery in batch.deliveries) or isinstance(
            error, ConfigError
        )
        result.gate = error.gate if isinstance(error, GateError) else None
        result.error = str(error) if named else f"{batch.label}: {error}"
    except Exception as error:
        log.exception("Loading %s failed", batch.label)
        result.error = f"{batch.label}: unexpected {type(error).__name__}. The log has the details."
    result.status = "failed"
    ledger.record_batch(plan.run_id, batch, started_at, result)
    return result
