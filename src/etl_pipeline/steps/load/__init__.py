"""Load: under the source's lock, commit each batch with its rejects and its records, or nothing of it."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

import polars as pl

from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.files import FileStatus
from etl_pipeline.model.batches import Batch, Plan, RunOptions
from etl_pipeline.model.errors import BatchError, ConfigError, GateError, PipelineError, TransientError
from etl_pipeline.model.results import BatchResult, Findings, RunResult
from etl_pipeline.steps.freshness import staleness
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load.children import child_results, commit_children
from etl_pipeline.steps.load.commit import commit_batch
from etl_pipeline.steps.load.parents import Parents
from etl_pipeline.steps.load.progress import record_dates
from etl_pipeline.steps.load.runs import apply_retention, new_result
from etl_pipeline.steps.marks import copy_to_variable
from etl_pipeline.steps.plan.dates import Backlog, due_dates
from etl_pipeline.steps.plan.pinning import repin
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate import finish_in_target
from etl_pipeline.write.consistency import refuse_older_ledger
from etl_pipeline.write.planner import is_overtaken, with_fixes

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


@contextmanager
def recording_failure(job: Job, options: RunOptions) -> Iterator[None]:
    """Record a run that raises before it has a plan, if the ledger can be reached."""
    started_at = datetime.now(UTC)
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, PipelineError) else f"Unexpected {type(error).__name__}."
        plan = Plan(run_id=job.run_id, started_at=started_at, options=options, error=cause)
        plan = plan.model_copy(update={"due_dates": due_dates(job.source, options, Backlog())})
        with (
            suppress(PipelineError),
            job.environment.locked(job.source.name, dry_run=options.dry_run) as ledger,
            ledger.database.transaction(),
        ):
            ledger.runs.start(plan, "")
            ledger.runs.end(plan, "", result := new_result(job, plan))
            record_dates(ledger, plan, result)
        raise


def announce(job: Job, plan: Plan) -> None:
    """Note the planned files in the ledger, so that a run that loads before this one knows of them."""
    with (
        job.environment.locked(job.source.name, dry_run=plan.options.dry_run) as ledger,
        ledger.database.transaction(),
    ):
        _note_files(job, plan, ledger)


def _note_files(job: Job, plan: Plan, ledger: Ledger) -> None:
    for moved in plan.renames:
        ledger.files.rename(moved)
    for batch in plan.batches if job.source.reads_files else ():
        for delivery in batch.deliveries:
            ledger.files.note(delivery, FileStatus.PENDING)


def load_locked(job: Job, plan: Plan, rows_of: RowsOf, ledger: Ledger, result: RunResult) -> None:
    """For a caller that holds the lock. It fills in `result`."""
    result.target = ledger.database.label()
    config_hash, past = job.pipeline.config_hash(job.source), ledger.history
    if (undone_at := past.latest_undo()) and undone_at > plan.started_at:
        raise BatchError("A run of this source was undone after this one was planned. Start a new run.")
    with ledger.database.transaction():
        ledger.runs.start(plan, config_hash)
        _note_files(job, plan, ledger)
        apply_retention(job, ledger)
        if ledger.database.has_table(table := job.source.table) and ledger.database.has_rows(table):
            ledger.schemas.note_rows(table, True)
    try:
        result.earlier = past.runs(before=plan.started_at, only="that read")
        refuse_older_ledger(ledger, job.source, plan)
        if not result.is_replay and plan.batches and (erased := ledger.erasures.in_force()):
            batches = (batch.model_copy(update={"erased": erased}) for batch in plan.batches)
            plan = plan.model_copy(update={"batches": tuple(batches)})
        plan = _with_freshness(job, plan, rows_of, ledger, result)
        is_idle_by_hand = plan.skipped_files and not plan.batches and plan.options.trigger == "manual"
        if is_idle_by_hand and past.latest_config_hash() not in (None, config_hash):
            result.warnings.append(
                "The settings have changed since the last load. To apply them to the rows that have loaded, "
                "run a full refresh."
            )
        committed = ledger.runs.committed_batches(plan.run_id)
        for batch in plan.batches:
            result.batches.append(committed.get(batch.id) or _load_batch(job, plan, batch, rows_of, ledger))
            if batch is not plan.batches[-1]:
                _share_mark(job, ledger, result)
    except BaseException as error:
        result.fault = str(error) if isinstance(error, PipelineError) else f"The run was stopped: {error!r}."
        raise
    finally:
        result.skipped_files += sum(batch.status == "skipped" for batch in result.batches)
        result.ended_at = datetime.now(UTC)
        with ledger.database.transaction():
            for delivery in plan.repeats:
                ledger.files.note(delivery, FileStatus.REPEAT)
            ledger.runs.end(plan, config_hash, result)
            record_dates(ledger, plan, result)
            result.children = child_results(job, plan, result.batches, ledger)
        _share_mark(job, ledger, result)


def _share_mark(job: Job, ledger: Ledger, result: RunResult) -> None:
    if not result.dry_run:
        result.watermark = ledger.marks.value(job.source.cursor)
    if result.watermark and not result.dry_run:
        result.warnings += copy_to_variable(job.source, result.watermark, job.connections)


def _with_freshness(job: Job, plan: Plan, rows_of: RowsOf, ledger: Ledger, result: RunResult) -> Plan:
    """Old files may load, in their order, if a later one of the run is fresh. So that is found out first."""
    stored = ledger.history.newest_data()
    finding = staleness(job.source, stored)
    if not finding or plan.options.ignore_gates or plan.options.trigger in ("backfill", "replay"):
        return plan
    if stored and not plan.batches:
        result.warnings.append(f"The source is stale: {finding}.")
    for batch in reversed(plan.batches[1:]):
        with suppress(BatchError), closing(rows_of(batch, findings := Findings())) as chunks:
            deque(finish_in_target(job, batch, chunks, ledger, findings), maxlen=0)
            if not staleness(job.source, findings.newest):
                return plan.model_copy(update={"newest": findings.newest})
    return plan


def _load_batch(job: Job, plan: Plan, batch: Batch, rows_of: RowsOf, ledger: Ledger) -> BatchResult:
    result = BatchResult(id=batch.id, file=batch.label, status="skipped")
    if is_overtaken(ledger, job.source, plan, batch):
        return result
    database, started_at = ledger.database, datetime.now(UTC)
    ledger.runs.record_batch(plan.run_id, batch, started_at, None)
    try:
        batch = repin(job, batch, ledger.schemas.latest(batch.table).pinned)
        if batch.error:
            raise BatchError(batch.error)
        batch, findings = with_fixes(ledger, job.source, plan, batch), result.findings
        with (
            database.transaction(),
            closing(rows_of(batch, findings)) as chunks,
            Spool.temporary(job) as spool,
        ):
            parents = Parents(job.source, spool) if job.source.children else None
            checked = finish_in_target(job, batch, chunks, ledger, findings)
            loaded = commit_batch(job, plan, batch, checked, ledger, findings, parents)
            if parents:
                commit_children(job, plan, batch, parents, ledger, loaded)
            ledger.runs.record_batch(plan.run_id, batch, started_at, loaded)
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
    ledger.runs.record_batch(plan.run_id, batch, started_at, result)
    return result
