"""A database's run: `plan_tables`, an ordinary run of each table that needs one, and `finish`."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import closing, suppress
from datetime import UTC, datetime

from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Plan, RunOptions
from etl_pipeline.model.errors import BatchError, PipelineError, TransientError
from etl_pipeline.model.results import RunResult
from etl_pipeline.model.tables import Position, SourceTable, TableRead
from etl_pipeline.model.value import Value
from etl_pipeline.sources.database import open_log
from etl_pipeline.sources.database.catalog import read_catalog
from etl_pipeline.sources.sql import connect
from etl_pipeline.steps.database.following import read_log
from etl_pipeline.steps.job import Environment, Job
from etl_pipeline.steps.load.runs import new_result
from etl_pipeline.steps.monitor import monitor
from etl_pipeline.steps.outbox import Outbox


class DatabasePlan(Value):
    #: Of the database's own run, which loads no batch.
    run: Plan
    tables: tuple[SourceTable, ...] = ()
    #: By source, the tables that are to be read, and those in which the log has no change.
    reads: dict[str, TableRead] = {}  # noqa: RUF012
    idle: tuple[str, ...] = ()
    #: How far the log was read.
    end: Position | None = None


def plan_tables(job: Job, options: RunOptions, only: Collection[str] = ()) -> DatabasePlan:
    """A failure is in the plan's run. With `only`, no other tables are to be read."""
    run = Plan(run_id=job.run_id, started_at=datetime.now(UTC), options=options)
    try:
        with (
            closing(connect(job.source, job.connections)) as session,
            job.environment.locked(job.source.name, dry_run=options.dry_run) as ledger,
        ):
            known = ledger.tables.all()
            catalog = read_catalog(session, job.pipeline, job.source, known)
            pipeline = job.environment.with_tables(catalog.tables).pipeline
            present = [pipeline.source(each.source) for each in catalog.tables if not each.is_dropped]
            names = [pipeline.source(each).name for each in only] or [each.name for each in present]
            for table in () if options.dry_run else set(catalog.tables).difference(known):
                ledger.tables.save(table)
            reads, end, warnings = {each.name: TableRead() for each in present}, None, catalog.warnings
            if job.source.changes == "log":
                log = open_log(session, pipeline, job.source)
                found = read_log(log, pipeline, present, ledger, options)
                reads, end, warnings = reads | found.reads, found.end, warnings + found.warnings
            idle = {
                each.name
                for each in present
                if reads[each.name].keys == ()
                and not Outbox(
                    job.environment, Ledger(ledger.database, ledger.pipeline, each.name), each
                ).is_behind()
            }
    except (BatchError, TransientError) as error:
        failure = {"error": str(error), "is_transient": isinstance(error, TransientError)}
        return DatabasePlan(run=run.model_copy(update=failure))
    reads = {name: read for name, read in reads.items() if name in names}
    return DatabasePlan(
        run=run.model_copy(update={"warnings": tuple(warnings)}),
        tables=tuple(catalog.tables),
        reads={name: read for name, read in reads.items() if name not in idle},
        idle=tuple(name for name in reads if name in idle),
        end=end,
    )


def table_job(environment: Environment, name: str, read: TableRead) -> Job:
    source = environment.pipeline.source(name)
    return Job(environment, source if read.keys is None else source.reading_changes(), table_read=read)


def finish(job: Job, plan: DatabasePlan) -> RunResult:
    """Tell the server what has loaded, and record the database's own run."""
    result = new_result(job, plan.run)
    if not result.dry_run:
        with (
            suppress(*[PipelineError] * bool(result.fault)),
            job.environment.locked(job.source.name) as ledger,
        ):
            try:
                held = _acknowledge(job, ledger, plan.end) if plan.end else 0
            except (BatchError, TransientError) as error:
                result.fault, held = f"The rows have loaded, but the slot was not moved on. {error}", None
            result.ended_at = datetime.now(UTC)
            with ledger.database.transaction():
                ledger.runs.end(plan.run, "", result)
                if held is not None and not result.fault:
                    ledger.tables.note_held_bytes(held)
    return monitor(job.environment, result)


def _acknowledge(job: Job, ledger: Ledger, end: Position) -> int:
    """Never past a table that has yet to load its changes. Returns how much of its log the server holds."""
    positions = (each.position for each in ledger.tables.checkpoints().values())
    with closing(connect(job.source, job.connections)) as session:
        log = open_log(session, job.pipeline, job.source)
        log.acknowledge(min([end, *positions]))
        return log.held_bytes()
